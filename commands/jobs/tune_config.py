"""Writing a budget into a config, and changing nothing else in it."""

import codecs
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import tomlkit

from commands.settings import load_config
from supervisor.stores import write_atomically

HEADER = re.compile(r"^[ \t]*\[[ \t]*budget[ \t]*\].*\n", re.MULTILINE)


def with_budget(text: str, values: Mapping[str, int]) -> str:
    # New keys go right below the header. At the table's end they could follow a commented-out header,
    # and would move to that table when the user switches it on.
    before = tomllib.loads(text)
    missing = {key: value for key, value in values.items() if key not in before.get("budget", {})}
    opened = HEADER.sub(lambda header: header[0] + tomlkit.dumps(missing), text, count=1)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(opened) == before | {"budget": before.get("budget", {}) | missing}:
            text = opened  # the header was no part of a string
    document = tomlkit.parse(text)
    document.setdefault("budget", tomlkit.table())
    for key, value in values.items():
        document["budget"][key] = value
    return tomlkit.dumps(document)


def write_budget(path: Path, values: Mapping[str, int]) -> None:
    content = b""
    if path.exists():
        load_config(path)  # it may have been edited during the trials
        content = path.read_bytes()
    text = with_budget(content.decode("utf-8-sig").replace("\r\n", "\n"), values)
    text = text.replace("\n", "\r\n") if b"\r\n" in content else text
    write_atomically(path, text.encode("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"))
