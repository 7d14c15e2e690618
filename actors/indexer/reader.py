"""Reads one file: one parse, one walk, and every extractor that needs no other file."""

from _json import encode_basestring_ascii, make_encoder
from importlib.util import decode_source
from typing import Any, NamedTuple

from actors.indexer.facts import Facts
from actors.indexer.source import Module, SourceFile
from actors.indexer.tables import TABLES, WATCHED_METHODS

SYNTAX_ERROR = "syntax error"
REF_SEPARATOR = "\0"  # the one character that no file's name has
WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")

# `json.dumps` sets one of these up for each call, which takes longer than encoding most tables.
_encode = make_encoder(None, repr, encode_basestring_ascii, None, ":", ",", False, False, True)


def to_json(value: object) -> str:
    return "".join(_encode(value, 0))


class Reading(NamedTuple):
    path: str
    skipped: str | None  # the reason
    imported: str = "{}"  # JSON: each top-level name that it imports, and what that was taken to mean
    variables: str = ""  # the names that the module assigns, and after a dot those that its classes do
    rows: dict[str, Any] = {}  # noqa: RUF012 - never changed
    packed: dict[str, str] = {}  # noqa: RUF012


def read_file(root: str, module: Module) -> Reading:
    try:
        with open(f"{root}/{module.path}", "rb") as file:
            content = file.read()
        try:
            source = SourceFile(module, decode_source(content))
        except (SyntaxError, ValueError, LookupError) as error:
            return Reading(module.path, _explain(error, content))
        return _extract(source)
    except OSError as error:
        return Reading(module.path, f"unreadable: {error.strerror}")
    except (RecursionError, MemoryError):
        return Reading(module.path, "nested too deeply")


def _explain(error: Exception, content: bytes) -> str:
    if content.startswith(WIDE_MARKS):
        return "saved as UTF-16 or UTF-32, which Python does not read"
    if not isinstance(error, SyntaxError) or "encoding" in error.msg:
        return f"cannot be decoded: {error}"
    if "too many" in error.msg:
        return f"nested too deeply: {error.msg}"
    return f"{SYNTAX_ERROR}{f' on line {error.lineno}' if error.lineno else ''}: {error.msg}"


def _extract(source: SourceFile) -> Reading:
    path, _, renames = source.module
    rows, packed = {}, {}
    for table in TABLES.values():
        if not table.is_linked and (found := table.rows(source)):
            if table.stage == "packed":
                packed[table.name] = to_json(found)
            else:
                rows[table.name] = found
    packed["scopes"] = to_json([scope.name for scope in source.scopes])
    packed["refs"] = REF_SEPARATOR.join(source.refs)
    packed["facts"] = to_json({"module": source.module.key, **Facts(source).gather(WATCHED_METHODS)})
    imported = {name: renames.get(name) for name in sorted(source.top_names)}
    in_classes = {f".{name}": 0 for scope in source.classes for name in scope.assigned}
    variables = " ".join({name.id: 0 for name in source.scopes[0].writes} | in_classes)
    return Reading(path, None, to_json(imported), variables, rows, packed)
