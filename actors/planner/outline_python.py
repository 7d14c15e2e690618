"""The outline of a Python file."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterable
from typing import Any

from actors.planner.outline import Definition, Outline, is_test_file
from actors.planner.source import Refused
from syntax.nodes import NodeCache, parameters

SILENCING_COMMENT = re.compile(
    r"#\s*(noqa|(ruff|flake8|pylint|pyright|mypy|isort|fmt|pragma)\s*:|type:\s*ignore|nosec)", re.IGNORECASE
)
SKIPPING = re.compile(
    r"\b(?:pytest\.(?:skip|xfail|importorskip|exit)|mark\.(?:skip|skipif|xfail)|unittest\.(?:skip\w*|expectedFailure)"
    r"|[sS]kipTest|PYTEST_CURRENT_TEST|__test__|os\._exit)\b|['\"]pytest['\"]\s+in\b|doctest:\s*\+SKIP"
)
TEST_HOOK = re.compile(r"pytest|collect_ignore|set_?up|tear_?down", re.IGNORECASE)
EXAMPLE = re.compile(r"^[ \t]*>>>.*(?:\n[ \t]*\S.*)*", re.MULTILINE)
Function = ast.FunctionDef | ast.AsyncFunctionDef


def parse_quietly(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def outline_python(path: str, text: str) -> Outline:
    try:
        tree = parse_quietly(text)
        outline = Outline()
        _add_statements(outline, tree.body, "", path, is_test_file(path))
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        outline.comments = [
            (each.start[0], each.string.strip()) for each in tokens if each.type == tokenize.COMMENT
        ]
    except (SyntaxError, ValueError, tokenize.TokenError, RecursionError, MemoryError) as error:
        raise Refused(f"{path} does not parse: {error}") from None
    nodes = NodeCache(tree)
    outline.silencers = [text for _, text in outline.comments if SILENCING_COMMENT.search(text)]
    outline.silencers += SKIPPING.findall(text)
    for statement in nodes.of(ast.Expr):
        match statement.value:
            case ast.Constant(value=str(docstring)):
                outline.examples += [
                    line.strip() for each in EXAMPLE.findall(docstring) for line in each.split("\n")
                ]
            case ast.Constant(value=value) if value is ...:
                outline.ellipses += 1
    return outline


def _add_statements(outline: Outline, body: Iterable[ast.AST], owner: str, path: str, in_test: bool) -> None:
    def add(
        name: str,
        node: ast.stmt | ast.expr,
        steps: Iterable[str],
        signature: str = "",
        calling: str = "",
        **facts: Any,
    ) -> None:
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        hidden = any(part.startswith("_") and not part.endswith("__") for part in (owner + name).split("."))
        steps = tuple(steps)
        usual: dict[str, Any] = {
            "is_public": not hidden,
            "is_test": in_test,
            "affects_tests": bool(TEST_HOOK.match(name)),
        }
        usual["affects_tests"] |= "autouse" in steps[0]
        outline.add(
            owner + name,
            Definition(first, node.end_lineno or first, steps, signature, calling, **usual | facts),
        )

    for node in body:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                header = [type(node).__name__, *map(ast.unparse, (*node.decorator_list, node.args))]
                add(
                    *(node.name, node, [" ".join(header), *map(ast.unparse, node.body)], *_signature(node)),
                    is_test=in_test or node.name.startswith("test_"),
                    is_documented=bool(ast.get_docstring(node)),
                    is_stub=_is_stub(node),
                    is_function=True,
                    **_parameters(node),
                )
            case ast.ClassDef():
                bases = ", ".join(map(ast.unparse, (*node.bases, *node.keywords)))
                add(node.name, node, [" ".join([bases, *map(ast.unparse, node.decorator_list)])], bases)
                _add_statements(outline, node.body, f"{owner}{node.name}.", path, in_test)
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                add(name, node, [ast.unparse(node)], ast.unparse(node) if name == "__all__" else "")
            case ast.Import() | ast.ImportFrom():
                level = getattr(node, "level", 0)
                for alias in node.names:
                    name = alias.asname or alias.name
                    origin = f"{'.' * level}{getattr(node, 'module', '')} {alias.name}"
                    if in_test or path.endswith("__init__.py"):  # elsewhere it is no part of the API
                        add(name, node, [origin], is_public=level > 0, affects_tests=False)
                    else:
                        outline.imports.setdefault(name.partition(".")[0], (alias.lineno, origin))
            case ast.If() | ast.Try() | ast.ExceptHandler() if not in_test:
                if condition := getattr(node, "test", None) or getattr(node, "type", None):
                    code = f"{'if' if isinstance(node, ast.If) else 'except'} {ast.unparse(condition)}"
                    add(_label(code), condition, [code], is_public=False, is_named=False)
                _add_statements(outline, ast.iter_child_nodes(node), owner, path, in_test)
            case ast.stmt():
                code = ast.unparse(node)
                add(_label(code), node, [code], is_public=False, is_named=False, affects_tests=True)


def _label(code: str) -> str:
    return " ".join(code[:40].replace(".", " ").split())


def _parameters(function: Function) -> dict[str, Any]:
    given = function.args
    names = [each.arg for each in (*given.posonlyargs, *given.args)]
    required, optional = names[: len(names) - len(given.defaults)], names[len(names) - len(given.defaults) :]
    for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        (optional if default else required).append(each.arg)
    optional += ["*"] * bool(given.vararg) + ["**"] * bool(given.kwarg)
    return {"required": f"{type(function).__name__} {required}", "optional": tuple(optional)}


def _signature(function: Function) -> tuple[str, str]:
    """What a caller depends on, and how it must call. Annotations may be respelt."""
    given = function.args
    shape = (
        len(given.posonlyargs),
        len(given.args),
        len(given.defaults),
        bool(given.vararg),
        bool(given.kwarg),
    )
    calling = repr((type(function), [each.arg for each in parameters(given)], shape))
    values = (*given.defaults, *given.kw_defaults, *function.decorator_list)
    return calling + repr([each and ast.unparse(each) for each in values]), calling


def _is_stub(function: Function) -> bool:
    match function.body[1:] if ast.get_docstring(function) else function.body:
        case [ast.Raise(exc=ast.Name(id=name) | ast.Call(func=ast.Name(id=name)))]:
            is_abstract = any(
                re.search("abstract|overload|dispatch", ast.unparse(each)) for each in function.decorator_list
            )
            is_meant = re.search(
                "subclass|overrid|support|abstract|must", ast.unparse(function), re.IGNORECASE
            )
            return name == "NotImplementedError" and not is_abstract and not is_meant
    return False
