"""Naming how a run ended, and what is wrong with a JIT-on run beside its JIT-off twin."""

import re
import signal

from messages.records import CRASH, HANG, LEAK, WRONG_RESULT, Outcome, Symptom

NATIVE_FRAMES = 3  # deeper ones say how the code was called, not what went wrong
CHATTER = re.compile(
    r"^(Created a proto-trace|Optimizing |\s*\d+ (ADD_TO_TRACE|OPTIMIZED|abs):).*\n", re.MULTILINE
)
ASSERTION = re.compile(r"\b(\w++)(?:\([^\n]*\))?: Assertion [`\"'](.*)['\"] failed")
FATAL_ERROR = re.compile(r"Fatal Python error: (?!Segm|Abort|Bus|Illegal|Floating)(.*)")
SANITIZER = re.compile(r"ERROR: \w+Sanitizer: ([\w-]+)")
SANITIZER_FRAME = re.compile(r"^\s+#\d+ 0x\w+ in (\w+)", re.MULTILINE)
NATIVE_FRAME = re.compile(r'Binary file "[^"]*python[^"/]*", at (\w+)\+')
UNINFORMATIVE_FRAMES = re.compile(r"_Py_DumpStack|_PyEval_|PyEval_|PyRun_|Py_RunMain|Py_BytesMain|_start")
EXCEPTION = re.compile(r"^(?:  \| )?([A-Za-z_][\w.<>]*)(: .*)?$", re.MULTILINE)
NUMBERS = re.compile(r"0x[0-9a-f]+|\b\d+\b")
OUT_OF_RESOURCES = ("MemoryError", "OSError: [Errno 27]")


def outcome_of_death(status: int | None, errors: str, seconds: float) -> Outcome:
    """A process that did not end well. `status` is None if it had to be killed."""
    errors = CHATTER.sub("", errors)
    if status is None or status in (-signal.SIGPROF, -signal.SIGKILL):
        return Outcome("timed-out", seconds=seconds)
    if status < 0 or SANITIZER.search(errors):
        return Outcome("crashed", crash_signature(status, errors), errors=errors)
    last_traceback = errors.rpartition("Traceback (most recent call last):")
    if status == 1 and (exception := EXCEPTION.search(last_traceback[2])):
        if last_traceback[1]:
            return Outcome("raised", exception[0].strip(" |")[:300], errors=errors)
        if exception[1] in ("SyntaxError", "IndentationError", "TabError"):
            line = re.search(r", (line \d+)", errors)
            return Outcome("rejected", exception[0] + (f" ({line[1]})" if line else ""), errors=errors)
    return Outcome("raised", f"exit status {status}", errors=errors)


def crash_signature(status: int, errors: str) -> str:
    """What failed, with no address or line number, so that it is the same for every run and build."""
    if assertion := ASSERTION.search(errors):
        return f"assertion in {assertion[1]}: {assertion[2]}"
    if sanitizer := SANITIZER.search(errors):
        return f"{sanitizer[1]} in {' < '.join(SANITIZER_FRAME.findall(errors)[:NATIVE_FRAMES])}"
    if fatal := FATAL_ERROR.search(errors):
        return f"fatal error: {NUMBERS.sub('N', fatal[1])}"
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    frames = [frame for frame in NATIVE_FRAME.findall(errors) if not UNINFORMATIVE_FRAMES.match(frame)]
    return f"{name} in {' < '.join(frames[:NATIVE_FRAMES])}" if frames else name


def comparable(off: Outcome) -> bool:
    """Whether the JIT-off run says what the program should do."""
    return off.ending in ("finished", "raised") and not off.detail.startswith(OUT_OF_RESOURCES)


def symptom_of(off: Outcome, on: Outcome) -> Symptom | None:
    if not comparable(off):
        return None
    if on.ending == "crashed":
        return Symptom(CRASH, on.detail)
    if not comparable(on):
        return Symptom(HANG, "no progress")
    if on.detail != off.detail and (actual := ending_of(on)[1]) != ending_of(off)[1]:
        if actual.startswith("SystemError"):
            return Symptom(CRASH, NUMBERS.sub("N", actual))
        return Symptom(WRONG_RESULT, f"raises {actual.partition(':')[0]}" if actual else "does not raise")
    if on.output != off.output:
        return Symptom(WRONG_RESULT, "wrong value")
    more_survive = on.survivors != off.survivors and _population(on) > _population(off)
    return Symptom(LEAK, "an object stays alive") if more_survive else None


def ending_of(outcome: Outcome) -> tuple[str, str]:
    return outcome.ending, re.sub(r" at 0x[0-9a-f]+", " at 0x", outcome.detail)


def _population(outcome: Outcome) -> int:
    return sum(int(count) for count in re.findall(r":(\d+)", outcome.survivors))


def same_bug(wanted: Symptom, seen: Symptom | None) -> bool:
    """Whether a changed program still shows the symptom.

    Damaged memory kills a process with varying signals at varying places, so all such deaths are alike.
    """
    return seen is not None and seen.kind == wanted.kind and _class_of(seen) == _class_of(wanted)


def _class_of(symptom: Symptom) -> str:
    return "SIG" if symptom.detail.startswith("SIG") else symptom.detail
