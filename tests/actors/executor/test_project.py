import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from actors.executor import landlock
from actors.executor.project import run_command
from actors.executor.project_jail import UNIX_SOCKETS_SINCE
from messages.project import RunCommand
from supervisor import tether

PYTHON = (Path(sys.prefix), Path(sys.base_prefix))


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
    result = await shell(tmp_path, f'{sys.executable} -S -c "{daemon}"{ending}', seconds=1.5, readable=PYTHON)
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


@pytest.mark.skipif(not landlock.version(), reason="this kernel has no Landlock")
async def test_of_the_home_and_a_private_folder_only_what_is_named_can_be_read(tmp_path, monkeypatch):
    texts = {"home/.aws/credentials": "hunter2", "tools/app/.env": "hunter2", "elsewhere": "hunter2"}
    texts |= {"home/data/a/b": "given", "tools/helper": "tool"}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tmp_path}/tools:{tmp_path}/home:.")
    result = await shell(
        tmp_path,
        f"cat {' '.join(texts)} ~/.aws/credentials ~/data/a/b; touch ~/new && echo wrote",
        readable=(tmp_path / "home/data", tmp_path / "home/data/a"),
        private=(tmp_path / "tools/app",),
    )
    assert result.stdout.split() == [b"given", b"tool", b"given", b"wrote"]
    assert sorted(path.name for path in (tmp_path / "home").iterdir()) == [".aws", "data"]


CONNECT = """
import socket, sys
own = socket.create_server(("127.0.0.1", 0))
for family, address in ((2, own.getsockname()), (2, ("127.0.0.1", int(sys.argv[1]))), (1, "socket")):
    print(socket.socket(family).connect_ex(address) == 0)
"""


@pytest.mark.parametrize("network", [False, True])
async def test_only_its_own_servers_are_in_reach_unless_the_network_is_given(tmp_path, monkeypatch, network):
    if subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode:  # noqa: ASYNC221
        pytest.skip("cannot make a network namespace here")
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
        local.bind("socket")
        local.listen()
        command = (sys.executable, "-S", "-c", CONNECT, str(server.getsockname()[1]))
        result = await run_command(RunCommand(command, tmp_path, 30, readable=PYTHON, network=network))
    reached = [True, network, network or landlock.version() < UNIX_SOCKETS_SINCE]
    assert result.stdout.decode().split() == list(map(str, reached))


async def test_files_can_be_moved_between_folders(tmp_path):
    result = await shell(tmp_path, "mkdir a b; touch a/f; ln a/f b/f", writable=(tmp_path,))
    assert (result.status, result.stderr) == (0, b"")
