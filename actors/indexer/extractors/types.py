"""Protocols, generics, TypedDicts, Literals, overloads and aliases."""

import ast

from actors.indexer.project import Project
from actors.indexer.source import SourceFile
from actors.indexer.tables import Rows, file_table, local_table
from actors.indexer.values import Value
from actors.indexer.vocabulary import Api, argument

TYPING = "typing typing_extensions"
PROTOCOL, GENERIC, OVERLOAD = Api(TYPING, "Protocol"), Api(TYPING, "Generic"), Api(TYPING, "overload")
TYPED_DICT, LITERAL = Api(TYPING, "TypedDict"), Api(TYPING, "Literal")
VARIABLES = Api(TYPING, "TypeVar ParamSpec TypeVarTuple")
ALIASES = Api(TYPING, "TypeAlias NewType TypeAliasType")
SCALARS = Api("builtins", "int float complex bool str bytes")
CONSTRUCTORS = (Api(f"{TYPING} collections.abc"), Api("builtins", "list dict set tuple frozenset type"))


def _is_union_of_types(project: Project, value: Value) -> bool:
    """`int | None`, and not `READ | WRITE`."""
    if not isinstance(value, dict) or "union" not in value:
        return False
    return any(
        each is None
        or (any(project.value_is(each, api) for api in (*CONSTRUCTORS, SCALARS)) and "call" not in each)
        or ((found := project.lookup(each)) and found.kind == "class" and "call" not in each)
        for each in value["union"]
    )


@local_table("name kind detail")
def types(project: Project) -> Rows:
    """`kind` and its `detail`: `protocol` (members), `generic` (parameters), `typed_dict` (fields),
    `literal` (values), `overload` (how many), `type_variable` and `alias` (the definition)."""
    for each in project.classes:
        for base in each.value.get("args", ()):
            direct = project.entities[base.get("ref", "")] if isinstance(base, dict) else ""
            if PROTOCOL.match(direct):
                yield each, each.name, "protocol", each.members
            if (GENERIC.match(direct) or PROTOCOL.match(direct)) and "index" in base:
                yield each, each.name, "generic", [project.spell(item) for item in base["index"]]
    for each, _ in project.subclasses(TYPED_DICT):
        fields = project.members(each.key).items()
        yield each, each.name, "typed_dict", {name: project.spell(field.annotation) for name, field in fields}
    for key, each in {each.key: each for each, _, _ in project.decorated(OVERLOAD)}.items():
        count = sum(bool(project.value_is(decorator, OVERLOAD)) for decorator in each.decorators)
        yield each, project.display(key), "overload", count
    for each in project.functions if project.uses(LITERAL) else ():
        for parameter, (annotation, *_) in each.value.get("kw", {}).items():
            if project.value_is(annotation, LITERAL) and "index" in annotation:
                yield (
                    each,
                    f"{each.name}.{parameter}",
                    "literal",
                    list(map(project.spell, annotation["index"])),
                )
    for each in project.variables if project.uses(PROTOCOL) else ():
        value = each.value
        if project.value_is(each.annotation, LITERAL) or project.value_is(value, LITERAL):
            literal = value if project.value_is(value, LITERAL) else each.annotation
            yield each, each.name, "literal", [project.spell(item) for item in literal.get("index", ())]
        elif project.value_is(value, VARIABLES):
            yield each, each.name, "type_variable", project.spell(value)
        elif project.value_is(value, TYPED_DICT) and "call" in value:
            named = project.mapping(argument(value, 1, "fields")).items()
            yield each, each.name, "typed_dict", {name: project.spell(field) for name, field in named}
        elif (
            project.value_is(each.annotation, ALIASES)
            or project.value_is(value, ALIASES)
            or _is_union_of_types(project, value)
            or (any(project.value_is(value, api) for api in CONSTRUCTORS) and "index" in value)
        ):
            yield each, each.name, "alias", project.spell(value)


@file_table("name kind parameters value")
def type_statements(file: SourceFile) -> Rows:
    """What is written in the syntax of Python 3.12: a generic `class` or `function`, or a `type` alias."""
    found = [
        (scope.node, scope.name, "class" if scope.is_class else "function", None)
        for scope in (*file.classes, *file.functions)
        if getattr(scope.node, "type_params", None)
    ]
    for scope, node in file.all(getattr(ast, "TypeAlias", type(None))):
        found.append((node, f"{scope.name}.{node.name.id}", "type", file.text(node.value)))  # type: ignore[arg-type]
    return [
        (node.lineno, name, kind, ", ".join(map(file.text, node.type_params)), value)
        for node, name, kind, value in found
    ]
