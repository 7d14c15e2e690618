"""The patterns by which a project has told pytest to find its tests."""

import os
from typing import Any

OPTIONS = ("python_files", "python_classes", "python_functions", "testpaths", "norecursedirs")
PLACES = (
    ("pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool.pytest.ini_options"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
)


def collection_patterns(root: str) -> dict[str, list[str]]:
    for name, section in PLACES:
        if os.path.isfile(path := f"{root}/{name}") and (options := _section(path, section)):
            given = {option: options[option] for option in OPTIONS if option in options}
            return {
                key: list(map(str, each)) if type(each) is list else str(each).split()
                for key, each in given.items()
            }
    return {}


def _section(path: str, section: str) -> Any:
    """None if the file does not set any of the options, or is broken: that is for pytest to report."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
    except (OSError, ValueError):
        return None
    if not any(option in text for option in OPTIONS):
        return None
    import configparser
    import tomllib

    try:
        if not path.endswith(".toml"):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return dict(parser[section])
        table = tomllib.loads(text)
        for key in section.split("."):
            table = table[key]
        return dict(table)
    except (configparser.Error, ValueError, KeyError, TypeError):
        return None
