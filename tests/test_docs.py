"""The manual says what the product does."""

import ast
import re
import shlex
import shutil

import pytest

from commands.cli import build_app
from commands.jobs.workdir import open_findings
from tests.fuzzing import CASES, ROOT, sample

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = [path for folder in ("actors", "commands", "supervisor") for path in (ROOT / folder).rglob("*.py")]


def commands_in(page):
    blocks = re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(), re.DOTALL)
    lines = re.findall(r"(?m)^(?:\$ )?(?:backedge|python run\.py) (.*)", "".join(blocks).replace("\\\n", " "))
    return [shlex.split(re.split(r" [|>&]", line)[0], comments=True) for line in lines]


def test_every_command_in_the_manual_parses():
    import typer.main

    root = typer.main.get_command(build_app([]))
    shown = [arguments for page in PAGES for arguments in commands_in(page)]
    assert len(shown) > 30
    for arguments in shown:
        command, rest = root, list(arguments)
        while rest and rest[0] in getattr(command, "commands", {}):
            command = command.commands[rest.pop(0)]
        known = {
            option for parameter in command.params for option in (*parameter.opts, *parameter.secondary_opts)
        }
        assert {word.partition("=")[0] for word in rest if word.startswith("-")} <= known, arguments
        assert command is not root or rest[0].startswith("-"), arguments


def run_page(cli, page, placeholders):
    for arguments in commands_in(ROOT / "docs" / page):
        cli(*(placeholders.get(word, word) for word in arguments), status=1 if arguments[0] == "check" else 0)


def test_the_commands_on_findings_run(cli, tmp_path):
    shutil.copy(CASES / "bugs" / "comprehension_raises.py", tmp_path / "script.py")
    (tmp_path / "backedge.toml").write_text('fuzz.target = "3.13.0"')
    with open_findings(tmp_path / "backedge-work", create=True) as store:
        finding, _ = store.add(sample({"star"}))
    run_page(cli, "findings.md", {"ID": finding, "3.15": "3.15.1"})
    assert (tmp_path / "small.py").read_text().count("\n") < 8


def test_the_commands_on_fuzzing_and_monitoring_run(cli, tmp_path):
    shutil.copy(CASES / "bugs" / "star_call_code_swap.py", tmp_path / "script.py")
    (tmp_path / "backedge.toml").write_text('fuzz.target = "3.15.1"\nbudget.batch_size = 12')
    run_page(cli, "fuzzing.md", {"10m": "1.5s", "3.15": "3.15.1", "12": "1"})
    assert list((tmp_path / "exported").iterdir())


def logged_events():
    """Each event's name, with the fields that are spelt out where it is logged."""
    events = {}
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Call(
                    ast.Attribute(logger, "debug" | "info" | "warning" | "error"), [ast.Constant(name)]
                ):
                    if "log" in ast.unparse(logger):
                        events.setdefault(name, set()).update(keyword.arg for keyword in node.keywords)
    return {name: fields - {None, "actor", "exc_info"} for name, fields in events.items()}


def test_the_log_reference_matches_the_code():
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \| \w+ \|(.*)", (ROOT / "docs" / "logs.md").read_text()))
    events = logged_events()
    assert set(rows) == set(events)
    assert {
        name: missing for name in rows if (missing := events[name] - set(re.findall(r"\w+", rows[name])))
    } == {}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.long
def test_each_listed_bug_shows_on_its_newest_affected_release(cli):
    rows = re.findall(
        r"\]\((bugs/\w+\.py)\).* ([\d.]+) \|$", (ROOT / "docs" / "bugs.md").read_text(), re.MULTILINE
    )
    assert len(rows) == len(list((ROOT / "docs" / "bugs").iterdir()))
    for path, version in rows:
        cli("check", ROOT / "docs" / path, "--target", version, status=1)
