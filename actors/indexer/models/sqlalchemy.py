"""The declarative models of SQLAlchemy, Flask-SQLAlchemy and SQLModel."""

import re
from collections.abc import Iterator

from actors.indexer.evaluator import UNKNOWN_TEXT
from actors.indexer.models.shapes import Field, Model
from actors.indexer.project import Project
from actors.indexer.values import Value
from actors.indexer.vocabulary import Api, Definition, argument, callee, last_name

PACKAGES = "sqlalchemy flask_sqlalchemy sqlmodel"
BASES = Api(PACKAGES, "DeclarativeBase DeclarativeBaseNoMeta declarative_base generate_base Model SQLModel")
PLAIN_MODEL = ("flask_sqlalchemy.model.Model", "flask_sqlalchemy.Model")  # the base of a `model_class`
MAPPERS = Api(PACKAGES, "mapped mapped_as_dataclass as_declarative as_declarative_base")
COLUMNS = Api(PACKAGES, "Column mapped_column")
WRAPPERS = Api(PACKAGES, "deferred column_property")
RELATIONSHIPS = Api(PACKAGES, "relationship relation Relationship")
FOREIGN_KEY, MAPPED = Api(PACKAGES, "ForeignKey"), Api(PACKAGES, "Mapped")
REGISTRY, TABLE = Api(PACKAGES, "registry"), Api(PACKAGES, "Table")
METHODS = ("map_imperatively",)
FLASK = Api("flask")
DECLARED = Api(PACKAGES, "declared_attr directive")
WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")
SQL_TYPES = {
    "int": "Integer",
    "str": "String",
    "bool": "Boolean",
    "float": "Float",
    "bytes": "LargeBinary",
    "datetime": "DateTime",
    "date": "Date",
    "time": "Time",
    "timedelta": "Interval",
    "Decimal": "Numeric",
    "UUID": "Uuid",
}


def models(project: Project) -> Iterator[Model]:
    if not (project.uses(BASES) or project.uses(FLASK)):
        return
    found = {each.key: (each, base) for each, base in project.subclasses(BASES)}
    mapped = {each.key: name for each, _, name in project.decorated(MAPPERS)}
    for each in (*filter(None, map(project.definition, mapped)), *project.descendants(*mapped)):
        found.setdefault(each.key, (each, ""))
    for setting in project.settings_named("__tablename__"):
        if (owner := project.definition(setting.owner)) and _has_unknown_base(project, owner):
            for each in (owner, *project.descendants(owner.key)):
                found.setdefault(each.key, (each, ""))
    for call in project.calls_on(REGISTRY, *METHODS):
        if (plain := project.lookup(argument(call.call, 0, "class_"))) and plain.kind == "class":
            mapped_to = project.constant(argument(call.call, 1, "local_table"))
            if project.value_is(mapped_to, TABLE):
                name = project.text(argument(mapped_to, 0, "name"))
                yield Model(plain, name, "sqlalchemy", _columns(project, plain, mapped_to))
    found = {key: each for key, each in found.items() if not _is_root(project, key)}
    for key, (each, base) in found.items():
        if mapped.get(key, "").startswith("as_"):
            continue
        members = project.members(key).items()
        db = _foreign_db(project, key)
        fields = [field for name, member in members if (field := _field(project, name, member, base, db))]
        fields += _columns(project, each, project.constant(project.attribute(key, "__table__")))
        if base == "SQLModel" and argument(each.value, None, "table") is not True:
            continue
        table = _table(project, each, base, found)
        yield Model(each, table, "sqlmodel" if base == "SQLModel" else "sqlalchemy", fields)


def _is_root(project: Project, key: str) -> bool:
    return any(
        BASES.match(direct).startswith("Declarative") or direct.replace("/", ".") in PLAIN_MODEL
        for direct in project.bases(key)
    )


def _columns(project: Project, model: Definition, table: Value) -> list[Field]:
    """The fields that a class has from a `Table`."""
    found: list[Field] = []
    for column in table.get("args", ()) if project.value_is(table, TABLE) else ():
        if project.value_is(column, COLUMNS):
            member = model._replace(kind="variable", value=column, annotation=None)
            name = project.text(argument(column, None, "key") or argument(column, 0, "name"))
            found += filter(None, [_field(project, name, member, "", "")])
    return found


def _has_unknown_base(project: Project, each: Definition) -> bool:
    """A base may come from another package, or be made at run time. Then the columns tell."""
    members = project.members(each.key).values() if each.value else ()
    return any(_is(project, member.value, COLUMNS, _foreign_db(project, each.key)) for member in members)


def _foreign_db(project: Project, key: str) -> str:
    """`db`, for a subclass of `db.Model` where `db` comes from another package, as an extension's does."""
    outside = (base for base in project.lineage(key) if not project.definition(base))
    return next((base.removesuffix(".Model") for base in outside if base.endswith(".Model")), "")


def _is(project: Project, value: Value, api: Api, db: str) -> bool:
    owner, _, name = project.entities[callee(value)].rpartition(".")
    return bool(project.value_is(value, api) or (db and owner == db and name in api.names))


def _is_abstract(project: Project, key: str) -> bool:
    return project.attribute(key, "__abstract__", inherited=False) is True


def _table(
    project: Project, model: Definition, base: str, found: dict[str, tuple[Definition, str]]
) -> str | None:
    if _is_abstract(project, model.key):
        return None
    if declared := project.constant(project.attribute(model.key, "__table__", inherited=False)):
        return project.text(argument(declared, 0, "name")) if isinstance(declared, dict) else UNKNOWN_TEXT
    members = project.members(model.key)
    if named := members.get("__tablename__"):
        if named.kind == "variable":
            return project.text(named.value) or None
        returned = project.definition(f"{named.key}.return")
        given = {f"{named.owner}{step}.__name__": model.short_name for step in ("", ".()")}
        given[f"{named.key}.__name__"] = model.short_name  # so that the method's locals are filled in
        return project.text(project.substituted(returned.value, given)) or None if returned else UNKNOWN_TEXT
    if base == "SQLModel":
        return model.short_name.lower()
    if base != "Model":
        return None
    own = project.members(model.key, inherited=False).values()
    if not any(isinstance(each.value, dict) and argument(each.value, None, "primary_key") for each in own):
        for parent in project.lineage(model.key)[1:]:  # single-table inheritance
            if (
                parent in found
                and not _is_abstract(project, parent)
                and model.key not in project.lineage(parent)
            ):
                return _table(project, found[parent][0], base, found)
    return WORD_START.sub("_", model.short_name).lower().lstrip("_")


def _field(project: Project, name: str, member: Definition, base: str, db: str) -> Field | None:
    value, annotation = member.value, member.annotation
    if member.kind == "function" and project.decorator(member, DECLARED):
        value, annotation = (
            project.origin(annotation or "")[2] or {"call": (annotation or "").removesuffix(".()")},
            None,
        )
    elif member.kind != "variable" or name.startswith("__"):
        return None
    if _is(project, value, WRAPPERS, db) and _is(project, argument(value, 0), COLUMNS, db):
        value = argument(value, 0)
    call = project.written_out(value) if isinstance(value, dict) and "call" in value else {}
    if (factory := project.lookup(call)) and factory.kind == "function":
        made = {"call": project.origin(f"{factory.key}.()")[1]}
        call = made if _is(project, made, COLUMNS, db) else call
    if _is(project, call, RELATIONSHIPS, db):
        target = project.name_of(argument(call, 0, "argument") or _innermost(project, annotation))
        return Field(member, name, "", "relationship", target)
    if base == "SQLModel":
        is_column = member.is_annotated_field
        call = argument(call, None, "sa_column") or call
    else:
        is_column = bool(
            _is(project, call, COLUMNS, db) or (not call and project.value_is(annotation, MAPPED))
        )
    if not is_column:
        return None
    args = (
        [each for each in call.get("args", ()) if isinstance(each, dict)]
        if _is(project, call, COLUMNS, db)
        else []
    )
    keys = [argument(each, 0, "column") for each in args if _is(project, each, FOREIGN_KEY, db)]
    keys += filter(None, [argument(call, None, "foreign_key")])
    typed = argument(call, None, "type_", "sa_type") or next(
        (e for e in args if not _is(project, e, FOREIGN_KEY, db)), None
    )
    python_type = _innermost(project, annotation)
    written = python_type if isinstance(python_type, str) else last_name(callee(python_type))
    kind = last_name(project.name_of(typed) or "") or (
        written if base == "SQLModel" else SQL_TYPES.get(written, written)
    )
    if keys:
        return Field(member, name, kind or "ForeignKey", "ForeignKey", project.name_of(keys[0]))
    return Field(member, name, kind or "Column")


def _innermost(project: Project, annotation: Value) -> Value:
    """`User` in `Mapped[list[User] | None]`."""
    for _ in range(8):
        held = project.constant(annotation)
        parts = held.get("index") or held.get("union") if isinstance(held, dict) else None
        if not parts or last_name(callee(held)) in ("dict", "Dict", "Literal"):
            break
        annotation = next((part for part in parts if part is not None), None)
    return annotation
