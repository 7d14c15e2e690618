"""Rust projects: their downloads, and the commands of cargo and clippy."""

import os
import re
from contextlib import suppress
from pathlib import Path

from actors.planner.clippy import ClippyReader
from actors.planner.findings import METRICS, Finding
from actors.planner.toolchain import NOT_FOUND, Shell, Toolchain, excerpt, overlaid
from messages.improve_settings import Commands, ImproveJob
from messages.project import CommandResult
from supervisor.errors import JobFailed

DOWNLOADS = ("registry", "git")
LOCKS = (".package-cache", ".package-cache-mutate", ".global-cache")
TOOLS = ("bin", "config", "config.toml")  # and not `credentials.toml`
EDITION = re.compile(r"""^\s*edition\s*=\s*["'](\d+)""", re.MULTILINE)


class Rust(Toolchain):
    suffix = ".rs"
    manifests = ("Cargo.toml",)
    linter, tester = "clippy", "cargo test"
    passed_test = re.compile(r"^test (.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. ok$", re.MULTILINE)

    def __init__(self, job: ImproveJob, checkout: Path, folder: Path, caches: Path) -> None:
        self.folder = folder
        self._own = job.rust
        self._home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        self.readable = tuple(self._home / name for name in (*DOWNLOADS, *LOCKS, *TOOLS))
        self.env = {
            "CARGO_HOME": str(self._home),
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup"),
            "CARGO_TARGET_DIR": str(caches / "target"),
            "CARGO_TERM_COLOR": "never",
            "CARGO_NET_OFFLINE": "true",  # `prepare` has fetched what there is to fetch
        }

    async def prepare(self, shell: Shell) -> None:
        home = self._home
        for name in DOWNLOADS:
            with suppress(OSError):
                (home / name).mkdir(parents=True)
        # Fetching runs none of the project's code, so it alone may write where cargo keeps downloads.
        writable = tuple(home / name for name in (*DOWNLOADS, *LOCKS))
        offline = os.environ.get("CARGO_NET_OFFLINE", "false")
        fetch = 'CARGO_NET_OFFLINE="$1" cargo fetch'
        fetched = await shell(fetch, offline, writable=writable, is_trusted=True)
        if fetched.status == NOT_FOUND:
            raise JobFailed("cargo is not on PATH")
        if fetched.status != 0:
            self.trouble = f"\n`cargo fetch` had failed:\n{excerpt(fetched)}"
        facts = await shell(
            "cargo locate-project --workspace --message-format plain; echo; clippy-driver -Whelp"
        )
        manifest, _, lints = os.fsdecode(facts.stdout).partition("\n")
        if facts.status and not self._own.lint:
            raise JobFailed(f"clippy does not start. Try `rustup component add clippy`.\n{excerpt(facts)}")
        workspace = Path(manifest).parent if manifest else self.folder
        self._clippy = ClippyReader(self.folder, workspace, lints)
        manifests = (folder / "Cargo.toml" for folder in (self.folder, workspace))
        editions = EDITION.findall("\n".join(path.read_text(errors="replace") for path in manifests))
        scope = " --workspace" if workspace == self.folder else ""
        # Benches may need nightly, and a denied lint would hide the crates that depend on its own.
        usual = Commands(
            test=f"cargo test{scope} --no-fail-fast",
            lint=f"cargo clippy{scope} --all-targets --keep-going --message-format=json -- --cap-lints warn "
            + " ".join(f"-W {rule}" for rule in METRICS),
            format=f"rustfmt --edition {next(iter(editions), '2015')}",
        )
        self.commands = overlaid(usual, self._own)

    def usual_benchmark(self, files: dict[str, str]) -> str:
        return "cargo bench" if any(path.startswith("benches/") for path in files) else ""

    def read_lint(self, result: CommandResult) -> list[Finding] | None:
        return self._clippy.findings_in(result.stdout) if result.status is not None else None
