"""The files of a finding: everything that it takes to reproduce it and to file it."""

import difflib
import gzip
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import jinja2

from messages.records import CRASH, HANG, LEAK, SLOWDOWN, Outcome, Sample
from supervisor.pythons import version_key
from syntax.scripts import CENSUS, RUN_LINE, shell_words, standalone

REPRODUCER = "reproducer.py"
COMPRESSED_FROM = 64 << 10
QUOTED_LINES, QUOTED_WIDTH = 12, 200
SUMMARIES = {
    CRASH: "This script crashes with the JIT on, and runs normally with it off.",
    HANG: "This script does not end with the JIT on, and ends at once with it off.",
    LEAK: "With the JIT on, and only then, this script leaves objects alive after a full collection.",
    SLOWDOWN: "This script is much slower with the JIT on.",
}


def script_of(sample: Sample, program: str | None = None, name: str = REPRODUCER) -> str:
    script = standalone(program or sample.reproducer, sample.warmup) + CENSUS * (sample.symptom.kind == LEAK)
    return RUN_LINE.format(shell_words(sample.environment), name) + script


def title_of(sample: Sample, highlights: list[str]) -> str:
    what = f"crash ({sample.symptom.detail})" if sample.symptom.kind == CRASH else sample.symptom.detail
    involving = ", ".join(f"`{word}`" for word in highlights)
    return f"JIT: {what}" + (f" with {involving}" if involving else "")


def files_of(finding: str, title: str, sample: Sample, versions: Mapping[str, bool]) -> dict[str, bytes]:
    script = script_of(sample)
    expected, actual = (_account(outcome) for outcome in (sample.verdict.expected, sample.verdict.actual))
    trace = "\n\n".join("\n".join(uops) for uops in sample.traces)
    ordered = sorted(versions, key=version_key)
    facts = {
        "id": finding,
        "title": title,
        "sample": sample,
        "script": script,
        "environment": dict(sample.environment),
        "crash": sample.symptom.kind == CRASH,
        "summary": SUMMARIES.get(
            sample.symptom.kind, "This script gives another result with the JIT on than with it off."
        ),
        "transcript": _transcript(sample, expected, actual),
        "trace": trace,
        "affected": [version for version in ordered if versions[version]],
        "unaffected": [version for version in ordered if not versions[version]],
        "branches": list(dict.fromkeys(".".join(version.split(".")[:2]) for version in ordered)),
        "attempts": 3 if sample.verdict.shown == sample.verdict.runs else 20,
        "timeout": 5 if sample.symptom.kind == HANG else 60,
    }
    texts = {
        REPRODUCER: script,
        "original.py": _original(sample),
        "expected.txt": expected,
        "actual.txt": actual,
        "trace.txt": (trace or "No trace outlives the failure.") + "\n",
        **{
            name: _templates().get_template(f"{name}.jinja").render(facts)
            for name in ("report.md", "test_regression.py")
        },
    }
    return dict(_stored(name, text.encode(errors="backslashreplace")) for name, text in texts.items())


def _original(sample: Sample) -> str:
    """As the fuzzer ran it."""
    target = sample.target
    environment = {**sample.environment, "PYTHONHASHSEED": "0", **target.fast_environment}
    return script_of(
        sample._replace(environment=environment, warmup=target.fast_warmup), sample.original, "original.py"
    )


def _stored(name: str, content: bytes) -> tuple[str, bytes]:
    if name.endswith(".txt") and len(content) > COMPRESSED_FROM:
        return f"{name}.gz", gzip.compress(content, mtime=0)
    return name, content


def _account(outcome: Outcome | None) -> str:
    assert outcome
    endings = {"timed-out": f"[stopped after {outcome.seconds:g} s]\n", "crashed": f"[{outcome.detail}]\n"}
    alive = f"alive: {outcome.survivors}\n" if outcome.survivors else ""
    errors = re.sub(r'"/[^"]*/__script__\.py"', f'"{REPRODUCER}"', outcome.errors)
    errors = re.sub(r'(Binary file ")[^"]*/', r"\1", errors)
    return outcome.output + alive + errors + endings.get(outcome.ending, "")


def _transcript(sample: Sample, expected: str, actual: str) -> str:
    off, on = (
        f"{shell_words({**sample.environment, 'PYTHON_JIT': jit})} python {REPRODUCER}" for jit in "01"
    )
    if sample.symptom.kind == SLOWDOWN:
        return f"$ {on}\n# {sample.verdict.reason}"
    before, after = expected.splitlines(), actual.splitlines()
    if len(before) <= QUOTED_LINES:
        return "\n".join([f"$ {off}", *_shortened(before), f"$ {on}", *_shortened(after)])
    first = next(
        (n for n, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]),
        min(len(before), len(after)),
    )
    old, new = (lines[max(first - 1, 0) : first + QUOTED_LINES // 2] for lines in (before, after))
    changes = list(difflib.unified_diff(old, new, lineterm="", n=1))[3:]
    return "\n".join([f"$ diff -u <({off}) <({on})  # from line {first + 1}", *_shortened(changes)])


def _shortened(lines: list[str]) -> list[str]:
    cut = [
        line if len(line) <= QUOTED_WIDTH else f"{line[:QUOTED_WIDTH]}..." for line in lines[:QUOTED_LINES]
    ]
    return cut + ["..."] * (len(lines) > QUOTED_LINES)


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _literal(value: object) -> str:
    if isinstance(value, str) and '"""' not in value and value.replace("\n", "").isprintable():
        return f'r"""\n{value}"""'
    return repr(value)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    templates = jinja2.Environment(
        loader=loader, trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    templates.filters.update(fenced=_fenced, literal=_literal)
    return templates
