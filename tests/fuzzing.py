"""Real targets, and small helpers for the fuzzer's tests."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil

from actors.executor import confinement
from actors.executor.targets import fuzzing_setup, resolve
from messages.records import Outcome, Program, Recipe, Sample, Setup, Symptom, Verdict

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
HOT = "seen = []\ndef main():\n    for i in range(2 * WARMUP):\n        seen.append(i + 1)\nmain()\nprint(seen)\n"
# Sets `with_jit` by a means that no control shifts, so that tests can stage each kind of bug.
KNOWING_THE_JIT = """\
import opcode
def spin():
    for i in range(9000):
        if i == 8000:
            return spin.__code__._co_code_adaptive
jump, enter = opcode.opmap['JUMP_BACKWARD'], opcode.opmap['ENTER_EXECUTOR']
with_jit = (jump, enter) in zip(spin.__code__.co_code[::2], spin()[::2])
"""

target = cache(resolve)


def forked(version="3.15.1"):
    return fuzzing_setup(target(version), confined=confinement.available())._replace(seconds=1.0)


def plain(version="3.15.1"):
    environment = {"PYTHON_JIT": "1", "PYTHONHASHSEED": "0"}
    return Setup(target(version), environment, target(version).warmup, confined=confinement.available())


def program(source, **fields):
    return Program(source, Recipe("test"), **fields)


def sample(ingredients, detail="wrong value", kind="wrong-result", reproducer="print(1)\n", **fields):
    symptom = Symptom(kind, detail)
    verdict = Verdict(
        kind, detail, symptom, Outcome("finished", output="1\n"), Outcome("finished", output="2\n"), 6, 6
    )
    made = Sample(
        *(
            symptom,
            reproducer,
            HOT,
            {"PYTHON_JIT": "1"},
            4002,
            verdict,
            [["_START_EXECUTOR"]],
            sorted(ingredients),
        ),
        *(True, {"3.15.1": True}, target("3.15.1"), program("")),
    )
    return made._replace(**fields)


def run_alone(python, script, environment, jit):
    command = [python, script]
    done = subprocess.run(command, env={**environment, "PYTHON_JIT": jit}, capture_output=True, timeout=20)
    return done.returncode, done.stdout


def as_json(done):
    return json.loads(done.stdout)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


@contextmanager
def running(folder, *arguments):
    """backedge in the background, killed at the end if it still runs."""
    command = [sys.executable, ROOT / "run.py", *map(str, arguments)]
    with psutil.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def still_running(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(runs, processes))
