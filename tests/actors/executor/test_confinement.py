import os
import socket

import pytest

from actors.executor import confinement
from actors.executor.processes import HEAD_BYTES
from tests.fuzzing import HOT, forked, plain

pytestmark = pytest.mark.skipif(not confinement.available(), reason="this kernel has no Landlock")
both_ways = pytest.mark.parametrize("setup", [forked, plain])


@both_ways
def test_a_program_reaches_nothing_outside_its_scratch_folder(lab, setup, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    (mine := tmp_path / "mine").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = [
            f"open({str(tmp_path / 'new')!r}, 'w')",
            f"open({str(mine)!r}).read()",
            f"os.truncate({str(mine)!r}, 0)",
            f"os.chmod({str(mine)!r}, 0o777)",
            f"os.utime({str(mine)!r}, (0, 0))",
            f"os.unlink({str(mine)!r})",
            f"open('/proc/{os.getpid()}/environ').read()",
            f"socket.create_connection({listener.getsockname()})",
            "socket.socket(type=socket.SOCK_DGRAM)",
            f"os.kill({os.getpid()}, 0)",
            "os.kill(os.getppid(), 0)",
            "os.setsid()",
        ]
        for attempt in attempts:
            assert lab.run(setup(), f"import os, socket\n{attempt}", 2, jit=True).detail.startswith(
                "PermissionError"
            ), attempt
    allowed = "import asyncio, os; open('file', 'w').close(); asyncio.run(asyncio.sleep(0)); print('secret' in str(os.environ))"
    assert lab.run(setup(), allowed, 2, jit=True).output == "False\n"


@both_ways
@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ("x = bytearray(3 << 30)", "raised"),
        ("while True: print('x' * 100_000)", "raised"),
        ("import os; os.closerange(0, 1000)", "finished"),
        ("import signal; signal.signal(signal.SIGPROF, signal.SIG_IGN)\nwhile True: pass", "timed-out"),
        ("import time; time.sleep(100)", "timed-out"),
        ("input()", "raised"),
        ("import os; os._exit(0)", None),
        ("import os, time\nfor _ in range(3):\n    if not os.fork(): time.sleep(100)", None),
    ],
)
def test_an_unruly_program_is_contained_and_the_next_one_runs(lab, setup, script, ending):
    outcome = lab.run(setup(), script, 0.1 if ending == "timed-out" else 2, jit=True)
    assert outcome.ending in ([ending] if ending else ["finished", "raised"])
    assert lab.run(setup(), HOT, 2, jit=True).output.startswith("[1, 2, 3")


def test_a_program_that_defeats_its_timer_gets_little_more_cpu_time(lab):
    script = "import signal; signal.signal(signal.SIGPROF, signal.SIG_IGN)\nwhile True: pass"
    outcome = lab.run(plain(), script, 0.4, jit=True)
    assert (outcome.ending, outcome.seconds < 1) == ("timed-out", True)


def test_a_huge_log_keeps_its_head_and_tail(lab):
    script = "import os, sys; print('head', 'x' * 1_000_000, 'tail', file=sys.stderr, flush=True); os.abort()"
    errors = lab.run(forked(), script, 2, jit=True).errors
    assert errors.startswith("head")
    assert "tail" in errors
    assert len(errors) < 3 * HEAD_BYTES
