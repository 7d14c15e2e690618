"""Reading the config, and laying flags over it."""

import difflib
import os
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from messages.base import Job, Settings
from messages.config import Config
from supervisor.errors import BadInput
from supervisor.stores import read_at_most

S = TypeVar("S", bound=Settings)
J = TypeVar("J", bound=Job)
T = TypeVar("T")

DEFAULT_CONFIG = Path("backedge.toml")
PATH_KEYS = ("workdir", "seeds", "target", "repository", "repo", "path", "db")
MAX_CONFIG_BYTES = 1 << 20
MAX_KEY_PARTS = 32  # tomllib's time and memory grow with the square of a dotted key's length
LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:\\.|[^"\n])*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}"""
)

_type_info = cache(inspect.type_info)


def load_config(path: Path | None) -> Config:
    if path is None and not DEFAULT_CONFIG.exists():
        return Config()
    path = path or DEFAULT_CONFIG
    content = read_at_most(path, MAX_CONFIG_BYTES)
    try:
        if LONG_KEY.search(text := content.decode("utf-8-sig")):
            raise BadInput(f"a dotted key may have at most {MAX_KEY_PARTS} parts")
        return _converted(tomllib.loads(text), Config)
    except UnicodeDecodeError:
        raise BadInput(f"{path}: TOML must be saved as UTF-8, and this file is not") from None
    except RecursionError:
        raise BadInput(f"{path}: values are nested too deeply") from None
    except (tomllib.TOMLDecodeError, BadInput) as error:
        raise BadInput(f"{path}: {error}") from None


def _converted(table: dict[str, Any], kind: type[S]) -> S:
    described = _type_info(kind)
    try:
        return msgspec.convert(_as_meant(table, described), kind)
    except msgspec.ValidationError as error:
        raise BadInput(_explain(error, described)) from None


def _as_meant(value: Any, kind: inspect.Type, key: str = "") -> Any:
    """A choice may be in any letter case, and no shell has expanded a path's `~`."""
    if isinstance(value, list):
        return [_as_meant(each, kind, key) for each in value]
    if isinstance(value, dict) and (table := table_in(kind)):
        kinds = {field.name: field.type for field in table.fields}
        return value | {name: _as_meant(value[name], kinds[name], name) for name in value.keys() & kinds}
    if isinstance(value, str) and _part_of(kind, inspect.LiteralType) is not None:
        return value.lower()
    is_path = key in PATH_KEYS and isinstance(value, str)
    return os.path.expanduser(value) if is_path else value  # noqa: PTH111 - Path would turn "" into "."


def jobs_in(listed: J | tuple[J, ...]) -> tuple[J, ...]:
    """`[fuzz]` is one job and `[[fuzz]]` several."""
    return listed if isinstance(listed, tuple) else (listed,)


def first_job(listed: J | tuple[J, ...], kind: type[J]) -> J:
    """The settings that a command starts from."""
    return next(iter(jobs_in(listed)), kind())


def with_flags(settings: S, **flags: object) -> S:
    """The settings with each flag that was given (is not None) laid over them, checked like the config."""
    given = {name: str(flag) if isinstance(flag, Path) else flag for name, flag in flags.items()}
    merged = msgspec.to_builtins(settings) | {name: flag for name, flag in given.items() if flag is not None}
    return _converted(merged, type(settings))


def _explain(error: msgspec.ValidationError, expected: inspect.Type) -> str:
    problem, _, place = str(error).partition(" - at `$")
    key = place.strip("`.")
    for name in re.findall(r"[a-z_]+", key):
        if table := table_in(expected):
            expected = next(field.type for field in table.fields if field.name == name)
    if (unknown := re.search(r"unknown field `(.*)`", problem)) and (table := table_in(expected)):
        names = [field.name for field in table.fields]
        close = difflib.get_close_matches(unknown[1].lower(), names, n=1)
        hint = f" (did you mean `{close[0]}`?)" if close else ""
        return f"unknown key `{f'{key}.{unknown[1]}'.lstrip('.')}`{hint}. Allowed: {', '.join(names)}"
    problem += " (put it in quotes)" * problem.startswith("Expected `str`")
    problem = "not a valid value" if "matching regex" in problem else problem
    return f"`{key}`: {problem}. Allowed: {allowed(expected)}"


def _part_of(kind: inspect.Type, wanted: type[T]) -> T | None:
    """The type itself, or what it is a list or a union of, if that is of the wanted sort."""
    match kind:
        case inspect.Metadata(type=inner) | inspect.CollectionType(item_type=inner):
            return _part_of(inner, wanted)
        case inspect.UnionType(types=options):
            return next(filter(None, (_part_of(each, wanted) for each in options)), None)
    return kind if isinstance(kind, wanted) else None


def table_in(kind: inspect.Type) -> inspect.StructType | None:
    return _part_of(kind, inspect.StructType)


def allowed(kind: Any) -> str:
    """The values of a type, in words."""
    match kind:
        case inspect.Metadata(type=inner, extra_json_schema=schema):
            examples = ", ".join(f'"{example}"' for example in (schema or {}).get("examples", []))
            return allowed(inner) + (f" such as {examples}" if examples else "")
        case inspect.LiteralType(values=values):
            return ", ".join(f'"{value}"' for value in values)
        case inspect.UnionType(types=options):
            return " or ".join(allowed(each) for each in options if not isinstance(each, inspect.NoneType))
        case inspect.CollectionType(item_type=item):
            return f"a list, each {allowed(item)}"
        case inspect.IntType() | inspect.FloatType():
            bounds = {"from": kind.ge, "above": kind.gt, "up to": kind.le, "below": kind.lt}
            noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            return " ".join([noun, *(f"{word} {at:.15g}" for word, at in bounds.items() if at is not None)])
        case inspect.BoolType():
            return "true, false"
        case inspect.StrType():
            return "a string"
    return "a table"
