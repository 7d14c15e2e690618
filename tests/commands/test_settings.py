import re
import subprocess
import sys

import pytest

from commands.init import commented_config
from commands.jobs.fuzz import seconds_in
from commands.settings import first_job, load_config, with_flags
from messages.config import Budget
from messages.fuzz_settings import FuzzJob
from supervisor.errors import BadInput
from tests.fuzzing import ROOT


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            "[budget]\nWorkers = 2",
            "unknown key `budget.Workers` (did you mean `workers`?). Allowed: workers, ",
        ),
        (
            "[budget]\nworkers = 'two'",
            "`budget.workers`: Expected `int`, got `str`. Allowed: a whole number from 0",
        ),
        ("backend = 'curio'", 'Allowed: "asyncio", "trio"'),
        (
            "[[fuzz]]\n[[fuzz]]\nduration = 'soon'",
            '`fuzz[1].duration`: not a valid value. Allowed: a string such as "90s"',
        ),
        ("[fuzz]\ntarget = 3.15", "`fuzz.target`: Expected `str`, got `float`"),
        ("[fuzz", "Expected ']'"),
        ("x = " + "[" * 5000, "nested too deeply"),
        ("#" * (2 << 20), "at most"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_config_names_the_file_the_key_and_what_is_allowed(tmp_path, text, complaint):
    (path := tmp_path / "my config.toml").write_text(text)
    with pytest.raises(BadInput, match=r"my config\.toml: .*" + re.escape(complaint)):
        load_config(path)


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    (path := tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbf[budget]\r\nworkers = 3\r\n")
    assert load_config(path).budget.workers == 3
    path.write_text("[budget]", encoding="utf-16")
    with pytest.raises(BadInput, match="UTF-8"):
        load_config(path)


def test_a_choice_may_be_in_any_case_and_other_text_is_kept(tmp_path):
    (path := tmp_path / "a.toml").write_text(
        'log_level = "INFO"\nllm = {api = "OpenAI", model = "Big"}\nfuzz.strategies = ["Havoc"]\n'
        'improve.env = {api = "A", path = "~"}'
    )
    config = load_config(path)
    assert (config.log_level, config.llm.api, config.llm.model) == ("info", "openai", "Big")
    assert (config.fuzz.strategies, config.improve.env) == (("havoc",), {"api": "A", "path": "~"})
    assert with_flags(FuzzJob(), sessions=["ALONE"]).sessions == ("alone",)


def test_flags_override_the_config_and_are_checked_like_it():
    assert with_flags(FuzzJob(seed=1, runs=2), seed=5, runs=None) == FuzzJob(seed=5, runs=2)
    with pytest.raises(BadInput, match="`runs`"):
        with_flags(FuzzJob(), runs=-1)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("1.5m", 90), ("1H 30M", 5400), ("", float("inf"))]
)
def test_durations(text, seconds):
    assert seconds_in(with_flags(FuzzJob(), duration=text).duration) == seconds


def test_init_states_the_defaults_and_overwrites_nothing(cli, tmp_path):
    cli("init")
    assert "left as it is" in cli("init", status=2).stderr
    (uncommented := tmp_path / "all.toml").write_text(
        re.sub(r"(?m)^# (?=\w+ = |\[+\w)", "", commented_config().partition("# [[improve.features]]")[0])
    )
    for config in (load_config(tmp_path / "backedge.toml"), load_config(uncommented)):
        assert (config.budget, first_job(config.fuzz, FuzzJob)) == (Budget(), FuzzJob())


def test_without_its_dependencies_it_prints_the_line_that_installs_them():
    done = subprocess.run([sys.executable, "-S", ROOT / "run.py"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), "-m pip install" in done.stderr) == (2, 1, True)


def test_a_configs_paths_can_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    (path := tmp_path / "a.toml").write_text("[[fuzz]]\nworkdir = '~/work'")
    assert load_config(path).fuzz[0].workdir == "/home/someone/work"
