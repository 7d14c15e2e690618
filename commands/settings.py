"""Reading the config, and laying flags over it."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from messages.base import Job, Settings
from messages.config import Config
from supervisor.errors import BadInput

S = TypeVar("S", bound=Settings)
J = TypeVar("J", bound=Job)

DEFAULT_CONFIG = Path("backedge.toml")
PATH_KEYS = ("workdir", "seeds", "target", "repository", "repo", "path", "db")
MAX_CONFIG_BYTES = 1 << 20


def load_config(path: Path | None) -> Config:
    if path is None and not DEFAULT_CONFIG.exists():
        return Config()
    path = path or DEFAULT_CONFIG
    with path.open("rb") as file:
        content = file.read(MAX_CONFIG_BYTES + 1)
    if len(content) > MAX_CONFIG_BYTES:
        raise BadInput(f"{path}: a config may have at most {MAX_CONFIG_BYTES:,} bytes")
    try:
        return msgspec.convert(_with_home(tomllib.loads(content.decode("utf-8-sig"))), Config)
    except UnicodeDecodeError:
        raise BadInput(f"{path}: TOML must be saved as UTF-8, and this file is not") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: {error}") from None
    except RecursionError:
        raise BadInput(f"{path}: values are nested too deeply") from None
    except msgspec.ValidationError as error:
        raise BadInput(f"{path}: {_explain(error, Config)}") from None


def _with_home(value: Any, key: str = "") -> Any:
    """No shell has expanded a config's `~`."""
    if isinstance(value, dict):
        return {name: _with_home(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_home(each, key) for each in value]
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
    try:
        return msgspec.convert(merged, type(settings))
    except msgspec.ValidationError as error:
        raise BadInput(_explain(error, type(settings))) from None


def _explain(error: msgspec.ValidationError, root: type[Settings]) -> str:
    problem, _, place = str(error).partition(" - at `$")
    key = place.strip("`.")
    expected = inspect.type_info(root)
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


def table_in(kind: inspect.Type) -> inspect.StructType | None:
    match kind:
        case inspect.StructType():
            return kind
        case inspect.Metadata(type=inner) | inspect.CollectionType(item_type=inner):
            return table_in(inner)
        case inspect.UnionType(types=options):
            return next(filter(None, map(table_in, options)), None)
    return None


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
