"""The last steps of a reduction, which make a program easier to read rather than shorter."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from syntax.edits import Source

GENERATED_NAME = re.compile(r"\b([a-z]+)_[0-9a-f]{4}\b")
STEMS = {
    "cls": "C",
    "fn": "f",
    "int": "n",
    "float": "x",
    "str": "s",
    "list": "items",
    "tuple": "t",
    "dict": "d",
}
STEMS |= {"tmp": "v", "any": "value", "set": "members", "bool": "flag", "bytes": "data", "iter": "source"}


def tidy_names(source: Source) -> Iterator[str]:
    classes = {each.name for each in source.nodes.of(ast.ClassDef)}
    functions = {each.name for each in source.nodes.of(ast.FunctionDef, ast.AsyncFunctionDef)}
    taken = set(re.findall(r"\w+", source.text))
    counts: Counter[str] = Counter()
    names: dict[str, str] = {}

    def rename(found: re.Match[str]) -> str:
        name, kind = found[0], found[1]
        stem = (
            "C" if name in classes else "f" if name in functions and kind == "tmp" else STEMS.get(kind, kind)
        )
        while name not in names:
            counts[stem] += 1
            if (short := stem + (str(counts[stem]) if counts[stem] > 1 else "")) not in taken:
                names[name] = short
        return names[name]

    yield GENERATED_NAME.sub(rename, source.text)


def narrow_output(source: Source) -> Iterator[str]:
    """Less than every value that was seen, so that a reader spots the difference."""
    if source.text.endswith("\nprint(seen)\n"):
        program = source.text.removesuffix("print(seen)\n")
        views = ("seen[-1]", "len(seen)", "seen[-2:]", "seen[-6:]", "sorted(set(map(repr, seen)))[:9]")
        yield from (f"{program}print({view})\n" for view in views)
        yield f"{program}print(*seen, sep='\\n')\n"  # a line each, for a diff to pick from
