"""The manual's references and links are right. `test_docs_commands` runs its examples."""

import ast
import re

import pytest

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = [path for folder in ("actors", "commands", "supervisor") for path in (ROOT / folder).rglob("*.py")]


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
