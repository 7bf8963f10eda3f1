"""The `schemarouter` command."""

import signal
import sys

from ._native import run_command


def main() -> int:
    # Python's own handler would only be heard once the command is over.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["schemarouter", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
