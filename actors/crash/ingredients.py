"""What a program is made of, in words that do not depend on its names, values or layout.

In a reduced program every ingredient is essential, so they say which bug it shows.
"""

import ast
import builtins
import re

from syntax.edits import Source

DUNDER = re.compile(r"__\w+__")
SCAFFOLDING = frozenset({"print", "range", "repr", "Exception", "object", "append", "__name__"})
CONSTRUCTS = {
    ast.Starred: "star",
    ast.Yield: "yield",
    ast.YieldFrom: "yield from",
    ast.Await: "await",
    ast.AsyncFor: "async for",
    ast.With: "with",
    ast.AsyncWith: "with",
    ast.Try: "try",
    ast.TryStar: "except*",
    ast.Raise: "raise",
    ast.Match: "match",
    ast.Delete: "del",
    ast.ClassDef: "class",
    ast.SetComp: "comprehension",
    ast.DictComp: "comprehension",
    ast.ListComp: "comprehension",
    ast.GeneratorExp: "yield",
    ast.JoinedStr: "f-string",
    ast.Slice: "slice",
    ast.Nonlocal: "cell",
}


def _is_called(source: Source, node: ast.expr) -> bool:
    return getattr(source.nodes.parent(node), "func", None) is node


def ingredients_of(text: str) -> frozenset[str]:
    source = Source(text)
    nodes = source.nodes
    found = {word for kind, word in CONSTRUCTS.items() if nodes.of(kind)}
    found |= {name.id for name in nodes.of(ast.Name) if hasattr(builtins, name.id)}
    found |= {each.attr for each in nodes.of(ast.Attribute) if len(each.attr) > 2}
    found |= set(DUNDER.findall(text))
    attributes = nodes.of(ast.Attribute)
    # Nearly every class defines it; few programs reach for it.
    found |= {
        "__init__ as a value"
        for each in attributes
        if each.attr == "__init__" and not _is_called(source, each)
    }
    classes = {each.name for each in nodes.of(ast.ClassDef)}
    for each in attributes:
        on_class = ast.unparse(each.value).partition("(")[0] in {"type", *classes}
        if on_class and not isinstance(each.ctx, ast.Load) and not DUNDER.fullmatch(each.attr):
            found.add("class attribute")
    found |= {"star" for keyword in nodes.of(ast.keyword) if keyword.arg is None}
    found |= {"float" for each in nodes.of(ast.Constant) if isinstance(each.value, float)}
    return frozenset(found - SCAFFOLDING)
