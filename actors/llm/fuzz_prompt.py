"""What the fuzzer asks a model, and which parts of a reply are programs."""

from messages.fuzz import Gap
from messages.llm import Complete, Completion
from messages.llm_settings import LLMSettings

REPLY_TOKENS = 4096  # a few short programs, with room for a model that thinks first
MOST_PROGRAMS = 4
MOST_BYTECODES = 6  # a common guard comes from dozens
MOST_EXAMPLE_CHARACTERS = 6000

SYSTEM = f"""\
You write short test programs for the JIT compiler of CPython. The JIT records a hot loop as a trace of \
micro-operations (uops), into which specialised bytecodes expand.
Reply with 1 to {MOST_PROGRAMS} complete programs, each in a ```python block of its own. Each program:
- starts with `seen = []`, appends the values that it computes to `seen`, and ends with `print(seen)`
- has its hot loop in a function, and runs it `2 * WARMUP + 30` times; WARMUP is already defined
- is deterministic, ends within 0.1 s, and uses no files, network, threads or third-party packages"""


def request_for(gap: Gap, version: str, settings: LLMSettings) -> Complete:
    wanted = "".join(
        f"- {uop}, from {', '.join(bytecodes[:MOST_BYTECODES]) or 'the tracer or the optimizer'}\n"
        for uop, bytecodes in gap.missed.items()
    )
    parts = [
        f"No program has yet put these uops into a trace on CPython {version}:\n{wanted}"
        if wanted
        else f"The aim is sequences of uops that are rare in traces on CPython {version}.\n"
    ]
    # At one character a token of context, the example leaves two thirds of it for the rest.
    if 0 < len(gap.example) <= min(MOST_EXAMPLE_CHARACTERS, settings.context_tokens):
        parts.append(f"This program comes close:\n```python\n{gap.example}```\n")
    return Complete(SYSTEM, "\n".join([*parts, "Write programs that reach them."]), REPLY_TOKENS)


def programs_in(reply: Completion) -> list[str]:
    texts = (
        block.text
        for block in reply.blocks
        if block.closed and block.language in ("", "py", "python", "python3") and block.text.strip()
    )
    return list(dict.fromkeys(texts))[:MOST_PROGRAMS]
