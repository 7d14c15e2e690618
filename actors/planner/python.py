"""Python projects: their interpreter, and the commands of ruff and pytest."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from actors.planner import ruff
from actors.planner.findings import Finding
from actors.planner.toolchain import Shell, Toolchain, excerpt, overlaid
from messages.improve_settings import Commands, ImproveJob
from messages.project import CommandResult
from supervisor.errors import JobFailed

IMPORT_GUARD = Path(__file__).with_name("import_guard")
SOURCE_ROOTS = ("src", "lib", "python")
BENCHMARKS = ("bench.py", "benchmark.py", "benchmarks/__main__.py", "benchmarks/run.py")
# Prints whether there is a pytest, the interpreter's own folders, and all that it imports from.
ASK_INTERPRETER = """
import sys
del sys.path[0]
finders = [module for name, module in list(sys.modules.items()) if name.startswith("__editable__")]
mapped = [path for module in finders for path in getattr(module, "MAPPING", {}).values()]
has_pytest = any(finder.find_spec("pytest", None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
print("", has_pytest, sys.prefix, sys.base_prefix, *sys.path, *mapped, sep="\\0", end="")
"""


def find_interpreter(job: ImproveJob, checkout: Path) -> str:
    if job.interpreter:
        return str(checkout / job.interpreter) if os.sep in job.interpreter else job.interpreter
    for environment in (checkout / ".venv", checkout / "venv", os.environ.get("VIRTUAL_ENV")):
        if environment and Path(environment, "bin/python").exists():
            return str(Path(environment, "bin/python"))
    candidates = [found for found in (shutil.which("python3"), sys.executable) if found]
    return next((each for each in candidates if Path(each).with_name("pytest").exists()), candidates[0])


class Python(Toolchain):
    suffix = ".py"
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "ruff.toml", "pytest.ini")
    linter, tester = "ruff", "pytest"
    passed_test = re.compile(r"^PASSED ([^\[\n]+)", re.MULTILINE)
    passing_statuses: tuple[int, ...] = (0, 5)  # 5: the project has no tests

    def __init__(self, job: ImproveJob, checkout: Path, folder: Path, caches: Path) -> None:
        self.folder, self._checkout, self._own = folder, checkout, job.python
        interpreter = find_interpreter(job, checkout)
        self._python = shlex.quote(interpreter)
        programs = [os.path.dirname(interpreter), os.environ.get("PATH", ""), Path(sys.executable).parent]  # noqa: PTH120
        roots = [folder / name for name in SOURCE_ROOTS if not (folder / name / "__init__.py").exists()]
        self.env = {
            "PATH": os.pathsep.join(map(str, filter(None, programs))),
            "PYTHONPATH": os.pathsep.join(map(str, [IMPORT_GUARD, *filter(Path.is_dir, roots), folder])),
            "BACKEDGE_CHECKOUT": str(checkout),
            "BACKEDGE_COPY": str(folder),
            "PYTHONDONTWRITEBYTECODE": "1",  # bytecode misses an edit of the same size in the same second
            "PYTHONHASHSEED": "0",
            "RUFF_CACHE_DIR": str(caches / "ruff"),
        }
        # The last word on verbosity and summary must be ours, to learn which tests passed.
        report = "-rpfE --color=no --tb=short"
        if job.python.test:
            self.env["PYTEST_ADDOPTS"] = report
            self.passing_statuses = (0,)
        usual = Commands(
            test=f"{self._python} -m pytest {report} --verbosity=-1",
            lint="ruff check --no-fix --no-fix-only --exit-zero --output-format json --extend-select PERF .",
            format='ruff format --force-exclude --stdin-filename "$1"',
        )
        self.commands = overlaid(usual, job.python)

    async def prepare(self, shell: Shell) -> None:
        linter = shutil.which("ruff", path=self.env["PATH"])
        if not linter and not self._own.lint:
            raise JobFailed(f"ruff is not installed. Try `{self._python} -m pip install ruff`.")
        answer = await shell(f'{self._python} -E -c "$1"', ASK_INTERPRETER, is_trusted=True)
        if answer.status != 0:
            raise JobFailed(f"{self._python} does not start. Set `interpreter`.\n{excerpt(answer)}")
        _, has_pytest, *folders = os.fsdecode(answer.stdout).split("\0")
        if has_pytest == "False" and not self._own.test:
            raise JobFailed(
                f"pytest is not installed for {self._python}. Install it there, "
                "or set `interpreter` in [improve] or `test` in [improve.python]."
            )
        self.readable = self._installed(linter, folders[:2], folders[2:])

    def _installed(self, linter: str | None, prefixes: list[str], imported: list[str]) -> tuple[Path, ...]:
        paths = [*map(Path, (*prefixes, sys.prefix, sys.base_prefix)), Path(linter or os.devnull).resolve()]
        for path in map(Path, imported):
            if any(map(path.is_relative_to, paths)) or path.resolve().is_relative_to(self._checkout):
                continue
            # Of another project's editable install: its code, but not its `.env`.
            is_library = path.name.endswith("-packages") or not path.is_dir()
            paths += [path] if is_library else [*path.glob("[!.]*")]
        return tuple(path for path in paths if path not in (self._checkout, Path.home()))

    def usual_benchmark(self, files: dict[str, str]) -> str:
        if script := next((path for path in BENCHMARKS if path in files), None):
            return f"{self._python} {script}"
        return ""

    def read_lint(self, result: CommandResult) -> list[Finding] | None:
        return ruff.findings_in(result.stdout, self.folder)
