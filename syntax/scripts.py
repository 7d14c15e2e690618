"""Programs as files.

A program states its loop lengths relative to `WARMUP`, and may call `checkpoint()` before it invalidates
a trace. The fork server supplies both names; a script that runs alone defines them in a header.
"""

import ast
import re
from collections.abc import Mapping
from importlib.util import decode_source
from pathlib import Path

MAX_SCRIPT_BYTES = 1 << 20

WARMUP_LINE = "WARMUP = {}  # iterations before the JIT compiles a loop\n"
CHECKPOINT_LINE = "def checkpoint(): pass\n"
PROBE = "seen.append("
SLOT_ORDER = "if 0: "  # opens an assignment that never runs: the compiler numbers locals as it meets them
RUN_LINE = "# Run with: {} python {}\n"

# For a leak to show in a script's own output. A line of it is one statement.
CENSUS = """
import gc as _gc; _gc.collect()
print("alive:", sorted(type(o).__name__ for o in _gc.get_objects() if type(o).__module__ == "__main__"))
"""

_HEADER = re.compile(r"^(WARMUP = \d+  # iter.*|def checkpoint\(\): pass|# Run with: .*)\n", re.MULTILINE)
_CODING = re.compile(r"\A((?:.*\n)??[ \t\f]*#.*?coding[:=][ \t]*)[-\w.]+")
_FUTURE = re.compile(r"\A.*^from __future__ import [^\n]*\n", re.MULTILINE | re.DOTALL)
_SETTING = re.compile(r"\b(PYTHON(?:_JIT\w*|_UOPS_OPTIMIZE|HASHSEED|MALLOC))=(\w+)")


def read_script(path: Path) -> str:
    """The text that Python would see. Raises ValueError, with the reason, if there is none."""
    with path.open("rb") as file:
        content = file.read(MAX_SCRIPT_BYTES + 1)
    if len(content) > MAX_SCRIPT_BYTES:
        raise ValueError(f"larger than {MAX_SCRIPT_BYTES:,} bytes")
    try:
        return _CODING.sub(r"\1utf-8", decode_source(content))
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise ValueError(f"not in UTF-8 or in the encoding that it declares ({error})") from None


def is_timed(node: ast.AST) -> bool:
    """Whether it is a branch that makes a change at some moment."""
    for statement in node.body if isinstance(node, ast.If) else ():
        match statement:
            case ast.Expr(ast.Call(ast.Name("checkpoint"))):
                return True
    return False


def standalone(program: str, warmup: int) -> str:
    header = ""
    if "WARMUP" in program and not re.search(r"^WARMUP\b *[:=]", program, re.MULTILINE):
        header += WARMUP_LINE.format(warmup)
    if "checkpoint" in program and "def checkpoint" not in program:
        header += CHECKPOINT_LINE
    start = future.end() if "__future__" in program and (future := _FUTURE.match(program)) else 0
    return program[:start] + header + program[start:]


def without_header(script: str) -> str:
    return _HEADER.sub("", script).removesuffix(CENSUS)


def stated_warmup(script: str) -> int | None:
    stated = re.search(r"^WARMUP = (\d+)  # iter", script, re.MULTILINE)
    return int(stated[1]) if stated else None


def shell_words(environment: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in environment.items())


def stated_environment(script: str) -> dict[str, str]:
    """The interpreter settings in a script's "Run with" line."""
    line = re.search(r"^# Run with: .*", script, re.MULTILINE)
    return settings_in(line[0]) if line else {}


def settings_in(words: str) -> dict[str, str]:
    return dict(_SETTING.findall(words))
