"""The reference in docs/config.md is made from the structs. To renew it, run this module."""

import json

from msgspec import inspect

from commands.init import settings_of, tables_of
from messages.config import Config
from tests.conftest import ROOT

PAGE = ROOT / "docs" / "config.md"
HEADING = "## Every key\n"


def reference():
    lines = []
    for name, table in tables_of(inspect.type_info(Config)):
        lines += ["", f"### `[{name}]`" if name else "### Outside any table", ""]
        lines += ["| Key | Default | Meaning | Allowed |", "|---|---|---|---|"]
        for key, default, description, allowed in settings_of(table):
            shown = "required" if default is None else f"`{json.dumps(default)}`"
            lines.append(f"| `{key}` | {shown} | {description} | {allowed} |")
    return "\n".join(lines) + "\n"


def test_the_reference_matches_the_structs():
    documented = PAGE.read_text(encoding="utf-8").partition(HEADING)[2]
    assert documented == reference(), f"run `python -m {__name__}`"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text(encoding="utf-8").partition(HEADING)[0] + HEADING + reference(), "utf-8")
