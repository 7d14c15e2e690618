"""Twenty tasks for a real model, which this test serves. Set BACKEDGE_GGUF, and have llama-server on PATH."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from types import SimpleNamespace
from urllib.error import URLError
from urllib.request import urlopen

import pytest

from tests.repositories import BRANCH, PYPROJECT, both_apis, git, improve, make_repo, subjects

GGUF = os.environ.get("BACKEDGE_GGUF")
pytestmark = [
    pytest.mark.long,
    pytest.mark.filterwarnings("ignore:Async generator 'httpcore2"),  # OpenAI's SDK stops reading at [DONE]
    pytest.mark.skipif(
        not (GGUF and shutil.which("llama-server")), reason="needs BACKEDGE_GGUF and llama-server"
    ),
]
BODIES = [
    "l = x\n    return l",
    "return x == None",
    "return x != None",
    "unused = 1\n    return x",
    "try:\n        return 1 // x\n    except:\n        return 0",
    "g = lambda: x\n    return g()",
    "return type(x) == int",
    "if x: return 1\n    return 0",
    "y = x; return y",
    "O = x\n    return O",
]


@pytest.fixture(scope="module")
def server():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "--model", GGUF, "--port", str(port), "--threads", "1", "--seed", "1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                try:
                    urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except URLError:
                    time.sleep(0.2)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}")
        finally:
            process.kill()


def behaviour(text):
    program = f"{text}\nprint([f(x) for x in (0, 1, 5)])"
    return subprocess.run([sys.executable, "-I", "-c", program], capture_output=True, timeout=30).stdout


@both_apis
async def test_no_bad_commit_lands(tmp_path, server, api, events):
    files = {f"m{n}.py": f"def f(x):\n    {body}\n" for n, body in enumerate(BODIES)}
    test = "".join(
        f"def test_{n}():\n    from m{n} import f\n\n"
        f"    assert [f(x) for x in (0, 1, 5)] == {behaviour(text).decode()}"
        for n, text in enumerate(files.values())
    )
    config = PYPROJECT + 'ignore = ["E501"]\n'
    repo = make_repo(tmp_path / "repo", {"pyproject.toml": config, "test_all.py": test, **files})
    await improve(repo, server, api, llm={"reply_tokens": 200}, max_tasks=20, attempts=1, in_flight=1)
    ended = {event["task"]: event["status"] for event in events("task_ended")}
    print(
        api, Counter(ended.values()), *(event["reason"][:70] for event in events("change_refused")), sep="\n"
    )
    assert len(ended) == len(BODIES)
    assert set(ended.values()) <= {"done", "failed"}
    assert all(event["output_tokens"] for event in events("llm_call"))
    assert "complete" in {event["outcome"] for event in events("llm_call")}
    for subject in subjects(repo):
        path = subject.split()[-1]
        assert behaviour(git(repo, "show", f"{BRANCH}:{path}")) == behaviour(files[path])
