import sys

import psutil
import pytest

from actors.executor import landlock
from actors.executor.project import run_command
from messages.project import RunCommand
from supervisor import tether


async def shell(folder, script, seconds=30, **options):
    return await run_command(RunCommand(("sh", "-c", script), folder, seconds, **options))


async def test_reports_status_and_both_streams_and_gives_no_input(tmp_path):
    result = await shell(tmp_path, "cat; echo out; echo err >&2; exit 3")
    assert (result.status, result.stdout, result.stderr) == (3, b"out\n", b"err\n")


async def test_a_missing_program_is_named(tmp_path):
    result = await run_command(RunCommand(("no-such-program",), tmp_path, 30))
    assert (result.status, result.stderr) == (127, b"no-such-program: No such file or directory\n")


async def test_keys_and_unknown_variables_are_withheld(tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "CARGO_REGISTRY_TOKEN", "SOMETHING_ELSE"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("https_proxy", "http://me:hunter2@localhost:1")
    result = await shell(tmp_path, "env", env={"GIVEN": "yes"})
    assert b"hunter2" not in result.stdout
    assert b"GIVEN=yes" in result.stdout


@pytest.mark.skipif(not landlock.version(), reason="this kernel has no Landlock")
async def test_writes_are_confined_and_the_parents_environment_is_unreadable(tmp_path):
    inside = tmp_path / "inside"
    inside.mkdir()
    script = 'touch a "$TMPDIR/b" && echo wrote; touch ../escaped; cat /proc/$PPID/environ'
    result = await shell(inside, script, writable=(inside,))
    assert result.stdout == b"wrote\n"
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("ending", ["", "; trap '' TERM; sleep 60"])
async def test_a_daemon_dies_when_the_command_ends_or_runs_out_of_time(tmp_path, ending):
    daemon = "import subprocess as s; print(s.Popen(['sleep', '60'], start_new_session=True).pid)"
    result = await shell(tmp_path, f'{sys.executable} -S -c "{daemon}"{ending}', seconds=1.5)
    assert not psutil.pid_exists(int(result.stdout))
    assert (result.status, b"time limit of 1.5 s" in result.stderr) == (
        (None, True) if ending else (0, False)
    )


async def test_a_flood_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(tether, "MAX_OUTPUT_BYTES", 1 << 20)
    result = await shell(tmp_path, "yes")
    assert result.status is None
    assert len(result.stdout) < 2 << 20
    assert b"output limit" in result.stderr
