"""The command and the Python package as their users get them: installed by cargo or pip, outside the checkout."""

import os
import re
import shutil
import tarfile
import tomllib
from pathlib import Path

import pytest

import install
from install import quietly

ROOT = Path(__file__).parents[2]
# The dev profile and the checkout's target folder, so that what is compiled already is used again.
BUILD_OPTIONS = ["--profile", "dev", "--locked", "--compression-method", "stored"]
ENV = {
    **{name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
    "CARGO_TARGET_DIR": str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target")),
    # A packaged crate has lost the workspace's profile.
    "CARGO_PROFILE_DEV_DEBUG": "false",
    "MATURIN_PEP517_ARGS": " ".join(BUILD_OPTIONS),
}


def wheel(folder):
    maturin = install.venv("maturin", "maturin==1.17.3") / "maturin"
    quietly(maturin, "build", *BUILD_OPTIONS, "--out", folder, cwd=ROOT / "python", env=ENV)
    (built,) = folder.glob("schemarouter_rs-*-cp310-abi3-*.whl")
    return built


def repository(folder):
    """A repository of the files as they are now: a clone of HEAD would leave other code in the target folder."""
    for name in quietly("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "--message", "The checkout"]):
        quietly(*git, *command, cwd=folder)
    return folder.as_uri()


def git_url(folder):
    return f"git+{repository(folder)}#subdirectory=python"


def from_git(folder):
    return ["--locked", "--git", repository(folder), "schemarouter-cli"]


def from_packaged_crates(folder):
    """The crates as a registry would hold them, each with only the files that it publishes."""
    quietly("cargo", "package", "--locked", "--allow-dirty", "--no-verify", "--target-dir", folder, cwd=ROOT)
    for crate in folder.glob("package/*.crate"):
        with tarfile.open(crate) as archive:
            archive.extractall(folder / "crates", filter="data")
    crates = {path.name.rsplit("-", 1)[0]: path for path in (folder / "crates").iterdir()}
    program = crates.pop("schemarouter-cli")
    patches = [f"--config=patch.crates-io.{name}.path='{path}'" for name, path in crates.items()]
    # The lock file names the other crates as a registry's, so it is brought in line with the patches first.
    quietly("cargo", "update", "--workspace", *patches, cwd=program)
    return ["--locked", "--path", program, *patches]


@pytest.mark.parametrize("origin", [from_git, from_packaged_crates])
def test_the_command_works_once_installed_by_cargo(origin, tmp_path):
    work, options = tmp_path / "work", origin(tmp_path / "package")
    shutil.copytree(ROOT / "examples/materials", work)
    quietly("cargo", "install", "--debug", "--root", tmp_path, *options, cwd=work, env=ENV)
    shutil.rmtree(tmp_path / "package")

    assert "1.42" in quietly(tmp_path / "bin/schemarouter", "ask", "band gap of GaAs", cwd=work)
    # A shipped profile is part of the program.
    (work / "schemarouter.toml").write_text("[providers.crossref]")
    assert "crossref." in quietly(tmp_path / "bin/schemarouter", "search", "title of a DOI", cwd=work)
    shutil.rmtree(tmp_path / "bin")


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_readme_example_and_the_command_work_once_installed(package, tmp_path):
    programs, work = tmp_path / "venv/bin", tmp_path / "work"
    quietly("python3", "-m", "venv", programs.parent)
    quietly(programs / "pip", "install", "--no-compile", package(tmp_path / "package"), env=ENV)
    shutil.copytree(ROOT / "examples/materials", work / "examples/materials")

    def run(program, *arguments):
        return quietly(programs / program, *arguments, cwd=work, env=ENV | {"XDG_CACHE_HOME": str(tmp_path / "cache")})

    readme = (ROOT / "README.md").read_text("utf-8")
    code, printed = re.findall(r"```python\n(.*?)```\s*```text\n(.*?)```", readme, re.DOTALL)[0]
    assert run("python", "-c", code) == printed

    version = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))["workspace"]["package"]["version"]
    assert version in run("schemarouter", "--version")
    assert "1.42" in run("schemarouter", "-c", "examples/materials", "ask", "band gap of GaAs")
    (installed,) = programs.parent.glob("lib/*/site-packages/schemarouter")
    assert (installed / "py.typed").exists() and (installed / "_native.pyi").exists()
    # A debug build is large, and pytest keeps its last few folders.
    shutil.rmtree(programs.parent)
    shutil.rmtree(tmp_path / "package")
