"""What improve clears with no model, beside `cargo clippy --fix` and `ruff --fix`.

The crates are Debian's librust-{shlex,strsim,pico-args}-dev, and pip downloads inflection's sdist. The
findings are counted, and every commit is tested, by commands that share nothing with the product.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.runs import RUN

CRATES = Path("/usr/share/cargo/registry")
CLIPPY = ["cargo", "clippy", "--all-targets", "--keep-going"]
RUFF = [sys.executable, "-m", "ruff", "check", "--no-cache"]

repositories = import_module("tests.repositories")


def run(command: list[str], folder: Path, *, check: bool = False) -> str:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=check).stdout


def count_findings(folder: Path) -> int:
    if not (folder / "Cargo.toml").exists():
        return len(json.loads(run([*RUFF, "--output-format=json"], folder)))
    lines = run([*CLIPPY, "--message-format=json", "--", "--cap-lints=warn"], folder).splitlines()
    messages = [each["message"] for each in map(json.loads, lines) if "message" in each]
    return len({each["rendered"].partition("\n  = ")[0].split("|")[0] for each in messages if each["spans"]})


def compare(repo: Path) -> Figure:
    is_rust = (repo / "Cargo.toml").exists()
    repositories.commit(repositories.make_repo(repo, {}), {})
    peer = shutil.copytree(repo, repo.with_name(f"peer-{repo.name}"))
    before = count_findings(peer)
    fix = (
        ["cargo", "clippy", "--fix", "--allow-dirty", "--lib", "--tests", "--examples"]
        if is_rust
        else [*RUFF, "--fix"]
    )
    run(fix, peer)
    improve = [sys.executable, str(RUN), "improve", "--json", "--workdir", f"../work-{repo.name}"]
    while json.loads(run(improve, repo, check=True))["outcome"] == "committed":
        pass
    commits = repositories.git(repo, "rev-list", "--reverse", f"main..{repositories.BRANCH}").split()
    for commit in commits:
        repositories.git(repo, "switch", "--detach", commit)
        run(["cargo", "test"] if is_rust else [sys.executable, "-B", "-m", "pytest"], repo, check=True)
    name = f"{repo.name}: cleared of {before}, in {len(commits)} green commits"
    return Figure(name, before - count_findings(repo), "findings", "--fix", before - count_findings(peer))


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for crate in ("shlex", "strsim", "pico-args"):
            for source in CRATES.glob(f"{crate}-[0-9]*"):
                yield compare(shutil.copytree(source, folder / source.name))
        download = ["download", "--no-deps", "--no-binary", "inflection", "inflection==0.5.1"]
        run([sys.executable, "-m", "pip", *download], folder, check=True)
        with tarfile.open(folder / "inflection-0.5.1.tar.gz") as sdist:
            sdist.extractall(folder, filter="data")
        yield compare(folder / "inflection-0.5.1")
