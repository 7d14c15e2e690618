import json
import tomllib
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from commands.init import commented_config
from commands.jobs.tune import candidates, search
from commands.jobs.tune_config import with_budget, write_budget
from messages.config import Budget

VALUES = {"workers": [2, 1, 3], "batch_size": [96, 48, 192]}
DEFAULT = {"workers": 2, "batch_size": 96}
BEST = {"workers": 3, "batch_size": 192}


async def test_the_fastest_value_of_each_key_wins():
    async def measure(choice):
        return choice["workers"] * 100 + choice["batch_size"]

    tuned = await search(VALUES, measure)
    assert (tuned.budget, tuned.per_second, tuned.default_per_second) == (BEST, 492, 296)


async def test_neither_a_lucky_trial_nor_a_drift_beats_the_default():
    trials = count()

    async def measure(_choice):
        return (200 if (number := next(trials)) == 2 else 100) * 1.05**number

    assert (await search(VALUES, measure)).budget == DEFAULT


def test_candidates_hold_the_configs_values_and_keep_to_the_limit():
    values = candidates(Budget(batch_size=500), most_workers=1)
    assert (values["workers"], values["batch_size"][0], values["batch_size"][-1]) == (
        [1],
        Budget().batch_size,
        500,
    )


@given(
    st.sampled_from(["", "# mine\n", 'log_level = "debug"  # mine\n']),
    st.sampled_from(
        [
            "",
            "[budget]",
            "[budget]  # mine\nworkers = 9  # mine\n# mine\ntriage = 0.5\n",
            '["budget"]\ntriage = 0.5\n',
            "budget = { triage = 0.5 }  # mine\n",
            "budget.triage = 0.5\n",
        ]
    ),
    st.sampled_from(["", "\n# mine\n[[fuzz]]\nseed = 1\n", '\n[fuzz]\nseeds = """\n[budget]\n"""\n']),
)
def test_only_the_budget_changes(head, budget, tail):
    text = head + budget + tail
    before, written = tomllib.loads(text), with_budget(text, BEST)
    assert tomllib.loads(written) == before | {"budget": before.get("budget", {}) | BEST}
    assert written.count("# mine") == text.count("# mine")


def test_a_commented_out_table_can_still_be_switched_on():
    written = with_budget(commented_config(), BEST).replace("# [llm]", "[llm]")
    assert tomllib.loads(written)["budget"] == BEST


def test_the_file_keeps_its_bom_line_ends_mode_and_link(tmp_path):
    real, link = tmp_path / "real.toml", tmp_path / "link.toml"
    real.write_bytes("\ufeff# é\r\n[budget]\r\nworkers = 9  # mine\r\n".encode())
    real.chmod(0o600)
    link.symlink_to(real)
    write_budget(link, BEST)
    assert (
        real.read_bytes().decode() == "\ufeff# é\r\n[budget]\r\nbatch_size = 192\r\nworkers = 3  # mine\r\n"
    )
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)


def test_bad_input_is_refused_before_any_trial(cli):
    assert "duration" in cli("tune", "--duration=soon", status=2).stderr
    assert "cannot be written" in cli("tune", "--config=no/folder.toml", status=2).stderr


@pytest.mark.long
def test_tune_writes_what_it_measured(cli, tmp_path, newest_python):
    config = tmp_path / "backedge.toml"
    config.write_text('# mine\n[fuzz]\ntarget = "3.15.1"\n')
    tuned = json.loads(cli("tune", "--duration=10s", "--workers=1", "--json").stdout)
    assert all(trial["per_second"] > 0 for trial in tuned["trials"])
    assert tomllib.loads(config.read_text())["budget"] == tuned["budget"]
    assert config.read_text().startswith("# mine\n")
    assert list(tmp_path.iterdir()) == [config]


@pytest.mark.long
def test_a_cluster_job_is_tuned_here_and_its_workers_get_no_cap(cli, tmp_path, newest_python):
    config = tmp_path / "backedge.toml"
    config.write_text('[fuzz]\ntarget = "3.15.1"\ncluster = "tcp://127.0.0.1:1"\n')
    cli("tune", "--duration=1s", "--workers=1")
    assert set(tomllib.loads(config.read_text())["budget"]) == {"batch_size", "programs_per_fork"}
