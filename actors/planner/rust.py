"""Rust projects: cargo and clippy."""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from actors.planner.findings import METRICS, Edit, Finding
from actors.planner.toolchain import NOT_FOUND, Shell, Toolchain, excerpt, overlaid
from messages.improve import Category
from messages.improve_settings import Commands, ImproveJob
from messages.project import CommandResult
from supervisor.errors import JobFailed

GROUPS: dict[str, Category] = {"complexity": "refactoring", "perf": "performance"}
DOWNLOADS = ("registry", "git")
LOCKS = (".package-cache", ".package-cache-mutate", ".global-cache")
TOOLS = ("bin", "config", "config.toml")  # and not `credentials.toml`
GROUP_LINE = re.compile(r"^ *clippy::(complexity|perf) +(.*)$", re.MULTILINE)
EDITION = re.compile(r"""^\s*edition\s*=\s*["'](\d+)""", re.MULTILINE)


class Expansion(msgspec.Struct):
    span: "Span"


class Span(msgspec.Struct):
    file_name: str
    byte_start: int
    byte_end: int
    line_start: int
    line_end: int
    is_primary: bool
    suggested_replacement: str | None = None
    suggestion_applicability: str | None = None
    expansion: Expansion | None = None


class Code(msgspec.Struct):
    code: str


class Diagnostic(msgspec.Struct):
    message: str
    level: str
    spans: list[Span]
    code: Code | None = None
    children: "list[Diagnostic]" = []
    rendered: str | None = None


class Line(msgspec.Struct):
    reason: str
    message: Diagnostic | None = None


class Rust(Toolchain):
    suffix = ".rs"
    manifests = ("Cargo.toml",)
    linter, tester = "clippy", "cargo test"
    passed_test = re.compile(r"^test (.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. ok$", re.MULTILINE)

    def __init__(self, job: ImproveJob, checkout: Path, folder: Path, caches: Path) -> None:
        self.folder = self._workspace = folder
        self._own = job.rust
        self._categories: dict[str, Category] = dict.fromkeys((*METRICS, "dead_code"), "refactoring")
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
        self._workspace = Path(manifest).parent if manifest else self.folder
        for group, members in GROUP_LINE.findall(lints):
            self._categories |= dict.fromkeys(members.replace("-", "_").split(", "), GROUPS[group])
        manifests = (folder / "Cargo.toml" for folder in (self.folder, self._workspace))
        editions = EDITION.findall("\n".join(path.read_text(errors="replace") for path in manifests))
        scope = " --workspace" if self._workspace == self.folder else ""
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
        decode = msgspec.json.Decoder(Line).decode
        try:
            lines = [decode(line) for line in result.stdout.splitlines() if line.startswith(b'{"reason"')]
        except msgspec.DecodeError:
            return None
        if result.status is None or not any(line.reason == "build-finished" for line in lines):
            return None
        # Each target repeats a file's messages, and each call of a macro repeats the macro's.
        unique: dict[object, Finding] = {}
        for diagnostic in (line.message for line in lines if line.message):
            if primary := next((span for span in diagnostic.spans if span.is_primary), None):
                while primary.expansion and self._path(primary).startswith(".."):
                    primary = primary.expansion.span
                finding = self._finding(diagnostic, primary)
                unique.setdefault((finding.key, primary.byte_start, primary.byte_end), finding)
        return list(unique.values())

    def _path(self, span: Span) -> str:
        return os.path.relpath(self._workspace / span.file_name, self.folder)

    def _finding(self, diagnostic: Diagnostic, primary: Span) -> Finding:
        rule = diagnostic.code.code if diagnostic.code else diagnostic.level
        is_lint = diagnostic.code and not re.fullmatch(r"E\d+", rule)
        safe = [
            span
            for child in diagnostic.children
            for span in child.spans
            if span.suggestion_applicability == "MachineApplicable"
        ]
        if any(span.file_name != primary.file_name for span in safe):
            safe = []
        return Finding(
            *("lint", rule, self._path(primary), primary.line_start, primary.line_end, diagnostic.message),
            category=self._categories.get(rule, "lint") if is_lint else None,
            advice=diagnostic.rendered or "",
            fix=tuple(
                Edit(each.byte_start, each.byte_end, (each.suggested_replacement or "").encode())
                for each in safe
            ),
        )
