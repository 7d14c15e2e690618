import re

import pytest

from actors.executor.controls import explains
from actors.executor.oracle import crash_signature, outcome_of_death
from messages.records import Outcome
from tests.fuzzing import CASES, KNOWING_THE_JIT, forked, plain

VERSIONS = ("3.13.0", "3.14.0", "3.15.1")
EVERY_VERSION = (
    *VERSIONS,
    *(pytest.param(version, marks=pytest.mark.long) for version in ("3.14.8", "3.15.0")),
)
JIT_ON = "import os\nwith_jit = os.environ['PYTHON_JIT'] == '1'\n"


@pytest.mark.parametrize("version", EVERY_VERSION)
@pytest.mark.parametrize("case", sorted((CASES / "bugs").glob("*.py")), ids=lambda path: path.stem)
def test_real_bugs_show_where_they_exist_and_nowhere_else(lab, case, version):
    script = case.read_text()
    kind, versions = re.match(r"# (\S+) on ([\d., ]+\d)", script).groups()
    assert lab.judge(plain(version), script, 2).verdict == (kind if version in versions.split(", ") else "ok")


@pytest.mark.parametrize("version", EVERY_VERSION)
@pytest.mark.parametrize("case", sorted((CASES / "not-bugs").glob("*.py")), ids=lambda path: path.stem)
def test_look_alikes_are_not_bugs(lab, case, version):
    assert lab.judge(plain(version), case.read_text(), 2).verdict in ("ok", "unstable")


@pytest.mark.parametrize(
    "script",
    [
        "import random; print(random.random())",
        "import time; print(time.perf_counter())",
        JIT_ON + "print(with_jit)",
        "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import sys; print(sys._jit.is_enabled())'])",
        "import gc\nfor i in range(9000): pass\nprint(any(type(o).__name__ == 'uop_executor' for o in gc.get_objects()))",
        "import tracemalloc as t; t.start()\nfor i in range(9000): pass\nprint(t.get_traced_memory()[1] > 5000)",
        "import sys; raise SystemExit(sys._jit.is_enabled())",
        KNOWING_THE_JIT + "a = 5000 * len('x'); b = a if with_jit else a + 1 - 1; print(a is b)",
        KNOWING_THE_JIT
        + "import sys; x = []; y = x if with_jit else 0; print(sys.getrefcount(x) - sys.getrefcount([]) > 1)",
        KNOWING_THE_JIT + "import gc; junk = [[] for _ in range(with_jit)]; print(len(gc.get_objects()))",
    ],
)
def test_other_observers_of_implementation_details_are_unstable(lab, script):
    assert lab.judge(plain(), script, 2).verdict == "unstable"


@pytest.mark.parametrize(
    "ending",
    [
        "import time; print(main(), 'in', time.time(), object())",
        "import sys; assert sys._jit.is_enabled(); print(main())",
        "a = b = 'x y'\nif a is b: print(main())",
        "import gc; gc.collect(); assert gc.collect() == 0; print(main())",
        "print(hex(main() << 20))",
        "import sys; print(main(), file=sys.stderr)",
    ],
)
def test_a_bug_is_a_bug_whatever_else_the_script_does(lab, ending):
    script = (CASES / "bugs" / "star_call_code_swap.py").read_text().replace("print(main())", ending)
    assert lab.judge(plain(), script, 1).verdict == "wrong-result"
    assert lab.judge(plain("3.14.0"), script, 1).verdict in ("ok", "unstable")


def test_a_crash_that_also_happens_with_the_jit_off_is_not_the_jits():
    crashed, finished = Outcome("crashed", "SIGSEGV"), Outcome("finished")
    assert explains(crashed, [finished, crashed._replace(detail="SIGBUS")], [])
    assert not explains(crashed, [finished, finished], [])


@pytest.mark.parametrize(
    ("script", "verdict", "reason"),
    [
        ("x = (", "invalid", "SyntaxError"),
        ("while True: pass", "invalid", "takes over 0.3 s"),
        ("import os; os.abort()", "invalid", "crashes"),
        ("import no_such_module", "invalid", "ModuleNotFoundError"),
        ("raise KeyError(object())", "ok", "the same"),
        (KNOWING_THE_JIT + "raise SystemExit(3 * with_jit)", "wrong-result", "exit status 3"),
        (
            KNOWING_THE_JIT + "if with_jit: raise SystemError('bad call 12')",
            "crash",
            "SystemError: bad call N",
        ),
        (
            KNOWING_THE_JIT + "print('x' * 2_000_000, with_jit, 'x' * 2_000_000)",
            "wrong-result",
            "wrong value",
        ),
        (
            KNOWING_THE_JIT
            + "import ctypes\nclass A: pass\nif with_jit: ctypes.pythonapi.Py_IncRef(ctypes.py_object(A()))",
            "leak",
            "A:1",
        ),
    ],
)
def test_each_kind_of_verdict(lab, script, verdict, reason):
    judged = lab.judge(plain()._replace(seconds=0.3 if verdict == "invalid" else 5), script, 1)
    assert (judged.verdict, reason in judged.reason) == (verdict, True), judged.reason


def test_a_slowdown_counts_only_when_timing_is_on(lab):
    script = KNOWING_THE_JIT + "sum(range(15_000_000 * with_jit))"
    assert lab.judge(plain(), script, 1).verdict == "ok"
    assert lab.judge(plain()._replace(timing=True), script, 1).verdict == "slowdown"
    assert lab.judge(plain()._replace(timing=True), "sum(range(1_000_000))", 1).verdict == "ok"


def test_a_script_can_import_and_read_its_neighbours(lab, tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "helper.py").write_text("value = open('data.txt').read()")
    (home / "data.txt").write_text("found")
    judged = lab.judge(plain()._replace(home=str(home)), "import helper; print(helper.value)", 1)
    assert (judged.verdict, judged.expected.output) == ("ok", "found\n")


def test_what_an_earlier_program_did_is_undone(lab):
    earlier = "import builtins, gc, sys\nbuiltins.len = builtins.extra = 0\ngc.disable()\nsys.stdout = None"
    script = "import builtins, gc; print(len('ab'), hasattr(builtins, 'extra'), gc.isenabled())"
    assert lab.run(forked()._replace(history=[earlier]), script, 1, jit=True).output == "2 False True\n"


@pytest.mark.parametrize(
    ("errors", "signature"),
    [
        (
            "python: Python/optimizer.c:1234: translate: Assertion `x > 0' failed.\n",
            "assertion in translate: x > 0",
        ),
        (
            "Fatal Python error: none_dealloc: object 0x7f00aa at line 12\n",
            "fatal error: none_dealloc: object N at line N",
        ),
        (
            "==1==ERROR: AddressSanitizer: heap-use-after-free on address 0x1\n    #0 0x55 in unlink a.c:1\n    #1 0x56 in drop b.c:2\n",
            "heap-use-after-free in unlink < drop",
        ),
        (
            'Fatal Python error: Segmentation fault\n  Binary file "/bin/python3", at _Py_DumpStack+0x4 [0x1]\n'
            '  Binary file "/bin/python3", at _Py_Dealloc+0x20 [0x2]\n  Binary file "/bin/python3", at +0x99 [0x3]\n',
            "SIGSEGV in _Py_Dealloc",
        ),
    ],
)
def test_a_crash_is_named_without_addresses_or_line_numbers(errors, signature):
    assert crash_signature(-11, errors) == signature


def test_jit_chatter_is_cleared_from_logs():
    errors = "Optimizing f (a.py:1) at byte offset 2\n   3 ADD_TO_TRACE: _NOP\nwhat matters\n"
    assert outcome_of_death(-6, errors, 1).errors == "what matters\n"
