"""The commands that take one script, and those about targets."""

import os
import signal
import subprocess
import sys

import pytest

from actors.executor import confinement
from benchmarks.triage import buried
from commands.jobs.lab import require_confinement
from supervisor import pythons
from supervisor.errors import BadInput
from tests.fuzzing import CASES, ROOT, as_json, running, target, wait_until

SWAP = CASES / "bugs" / "star_call_code_swap.py"


def test_check_exits_by_its_verdict(cli, tmp_path):
    assert as_json(cli("check", SWAP, "--target", "3.15.1", "--json", status=1))["verdict"] == "wrong-result"
    assert cli("check", SWAP, "--target", target("3.14.0").python).stdout.startswith("ok on 3.14.0")
    (tmp_path / "broken.py").write_text("x = (")
    assert (
        as_json(cli("check", "broken.py", "--target", "3.15.1", "--json", status=2))["verdict"] == "invalid"
    )
    assert "No such file" in cli("check", "missing.py", status=2).stderr


def test_reduce_keeps_its_best_so_far_on_ctrl_c(cli, tmp_path):
    script, out = tmp_path / "big.py", tmp_path / "small.py"
    script.write_text(buried(SWAP.read_text()))
    with running(tmp_path, "reduce", script, "--target", "3.15.1", "-o", out) as process:
        wait_until(lambda: out.exists() and out.stat().st_size < script.stat().st_size / 2)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert cli("check", out, "--target", "3.15.1", status=1).stdout.startswith("wrong-result")


def test_reduce_refuses_what_it_cannot_help(cli):
    assert "nothing to reduce" in cli("reduce", SWAP, "--target", "3.14.0", "-o", "out.py", status=2).stderr
    assert "the script itself" in cli("reduce", SWAP, "-o", SWAP, status=2).stderr


@pytest.mark.long
def test_bisect_names_the_first_bad_release(cli):
    history = as_json(cli("findings", "bisect", SWAP, "--json"))
    assert (history["first_bad"], history["tried"]["3.14.8"]) == ("3.15.0", False)


def test_mutate_lists_and_repeats_itself(cli):
    assert {"strategy", "mutation", "generator"} == {row["kind"] for row in as_json(cli("mutate", "--json"))}
    first, again, other = (
        cli("mutate", SWAP, "--target", "3.15.1", "--seed", seed).stdout for seed in (1, 1, 2)
    )
    assert first == again != other
    assert "Allowed:" in cli("mutate", SWAP, "--strategy", "chaos", status=2).stderr


@pytest.mark.parametrize("version", ["3.13.0", "3.14.0", "3.15.1"])
def test_the_doctor_is_content(cli, version):
    checks = as_json(cli("doctor", "--target", version, "--json", status=int(not confinement.available())))[
        "checks"
    ]
    assert sum(check["passed"] for check in checks) >= 6


@pytest.mark.parametrize(
    ("wanted", "advice"),
    [
        ("3.12", "Use 3.13 or later"),
        ("nonsense", "neither a version"),
        ("/bin/true", "not a working CPython"),
    ],
)
def test_a_bad_target_gets_advice(cli, wanted, advice):
    assert advice in cli("doctor", "--target", wanted, status=2).stderr


def test_a_build_without_a_jit_gets_advice(cli, tmp_path):
    (wrapper := tmp_path / "python").write_text(f'#!/bin/sh\nPYTHON_JIT=0 exec "{sys.executable}" "$@"\n')
    wrapper.chmod(0o755)
    assert "--enable-experimental-jit" in cli("doctor", "--target", tmp_path, status=2).stderr


def test_no_network_on_first_use_gets_advice(cli, offline):
    assert "Check the network" in cli("fuzz", env=offline, status=2).stderr


def test_racing_runs_install_once_over_a_download_that_was_cut_short(tmp_path):
    target("3.15.1")
    for shared in ("packages", "repodata"):
        (tmp_path / shared).symlink_to(pythons.cache_folder() / shared)
    (stump := tmp_path / "pythons/3.15.1/bin/python3").parent.mkdir(parents=True)
    stump.write_text("cut short")
    command = [sys.executable, ROOT / "run.py", "targets", "--install", "3.15.1", "--installed"]
    options = {
        "env": {**os.environ, "BACKEDGE_CACHE": str(tmp_path)},
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
    }
    outputs = [racer.communicate()[0] for racer in [subprocess.Popen(command, **options) for _ in range(2)]]
    assert "".join(outputs).count("Installing") == 1
    assert subprocess.check_output([stump, "-V"], text=True) == "Python 3.15.1\n"


def test_without_confinement_a_users_scripts_need_consent(monkeypatch):
    monkeypatch.setattr(confinement, "available", lambda: False)
    require_confinement(True, "seed scripts")
    with pytest.raises(BadInput, match="--allow-unconfined"):
        require_confinement(False, "seed scripts")
