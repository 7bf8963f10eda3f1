"""Who may call what. These classes only describe a policy; the engine's gate enforces it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from .models.plans import ToolCall, ToolResult
from .models.specs import EndpointSpec, ToolSpec

ApprovalCallback = Callable[[ToolSpec, EndpointSpec, ToolCall], Any]

LOCAL_KIND = "python"
REMOTE_KIND = "python-remote"


@dataclass(frozen=True)
class PolicyRule:
    """A decision for the routes that match `operation`, a glob with `*` and `?`, and every trait that is given."""

    effect: Literal["allow", "deny", "require_approval"]
    operation: str = "*"
    name: str | None = None
    remote: bool | None = None
    read_only: bool | None = None
    destructive: bool | None = None
    unclassified: bool | None = None

    def __post_init__(self) -> None:
        if self.effect not in ("allow", "deny", "require_approval"):
            raise ValueError(f"there is no effect `{self.effect}`; use `allow`, `deny` or `require_approval`")
        # A rule that denies must not quietly match nothing.
        if not self.operation or "[" in self.operation:
            raise ValueError("`operation` is a glob over route ids, in which only `*` and `?` are special")

    def _covers(self, effect: str, remote: bool) -> bool:
        read_only = None if effect == "unclassified" else effect == "read"
        traits = [
            (self.remote, remote),
            (self.read_only, read_only),
            (self.destructive, effect == "destructive"),
            (self.unclassified, effect == "unclassified"),
        ]
        return all(wanted is None or wanted == actual for wanted, actual in traits)


@dataclass(frozen=True)
class ExecutionPolicy:
    """The first matching rule counts. `allow` and `deny` override the flags; `require_approval` does not."""

    allow_mutations: bool = False
    allow_destructive: bool = False
    allow_unclassified_remote: bool = False
    approval_mode: Literal["never", "non_read_only", "all"] = "never"
    rules: Sequence[PolicyRule] = ()

    def __post_init__(self) -> None:
        if self.approval_mode not in ("never", "non_read_only", "all"):
            raise ValueError(f"there is no mode `{self.approval_mode}`; use `never`, `non_read_only` or `all`")
        object.__setattr__(self, "rules", tuple(self.rules))

    def _lacks(self, effect: str, remote: bool) -> str:
        """The flags that such a call needs and that are not set."""
        needed = {
            "write": ["allow_mutations"],
            "destructive": ["allow_mutations", "allow_destructive"],
            "unclassified": ["allow_unclassified_remote"] if remote else [],
        }
        return " and ".join(f"`{flag}=True`" for flag in needed.get(effect, []) if not getattr(self, flag))


class ExecutionHooks:
    """Functions, sync or async, that see each call. One that raises stops the call or withholds its result."""

    def __init__(
        self,
        *,
        before_call: Iterable[Callable[[ToolSpec, EndpointSpec, ToolCall], Any]] = (),
        after_call: Iterable[Callable[[ToolSpec, EndpointSpec, ToolCall, ToolResult], Any]] = (),
    ) -> None:
        self.before_call = list(before_call)
        self.after_call = list(after_call)


def engine_rules(policy: ExecutionPolicy) -> Iterator[dict[str, Any]]:
    """The policy as the gate's rules: for each effect, local and remote, the matching rules and then the flags."""
    for effect in ("read", "write", "destructive", "unclassified"):
        asks = policy.approval_mode == "all" or (policy.approval_mode == "non_read_only" and effect != "read")
        permit = "approve" if asks else "allow"
        for remote in (False, True):
            # The local rules end in one for every route, so whatever gets past them is remote, a plugin's too.
            scope = {"effects": [effect], "kinds": [] if remote else [LOCAL_KIND]}
            lacks = policy._lacks(effect, remote)
            by_flags = f"the execution policy, as its effect is {effect}, which takes {lacks}"
            for number, rule in enumerate(policy.rules, 1):
                if not rule._covers(effect, remote):
                    continue
                label = f"policy rule {rule.name or number}"
                decision = {"allow": permit, "deny": "deny", "require_approval": "approve"}[rule.effect]
                if rule.effect == "require_approval" and lacks:
                    label, decision = by_flags, "deny"
                yield {**scope, "routes": [rule.operation], "label": label, "decision": decision}
            label, decision = (by_flags, "deny") if lacks else ("the execution policy", permit)
            yield {**scope, "routes": [], "label": label, "decision": decision}
