import re

from actors.indexer.tables import TABLES
from tests.conftest import ROOT

UNLISTED = ("file", "line", "step")
PAGE = (ROOT / "docs/index-schema.md").read_text()


def test_the_manual_lists_every_table_and_column(index):
    index({"m.py": ""})
    documented = {
        name: {*columns.split(", "), *UNLISTED}
        for name, columns in re.findall(r"^\| `(\w+)`.*?\| (.*?) \|", PAGE, re.M)
    }
    assert documented == {
        name: {*UNLISTED, *(column for (column,) in index.rows("name", f"pragma_table_info('{name}')"))}
        for (name,) in index.rows("name", "sqlite_master WHERE type <> 'index'")
    }
    assert [table.name for table in TABLES.values() if " ".join(table.rows.__doc__.split()) not in PAGE] == []
