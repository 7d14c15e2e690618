"""Which modules have changed in a way that other files can see."""

import json
from collections import defaultdict
from typing import Any

from actors.indexer.library import Library, with_packages
from actors.indexer.reader import to_json
from actors.indexer.values import Value

ANY_NAME = "*"

Changes = dict[str, set[str]]  # by module, the last names of the bindings that came, went or changed


def changed_modules(
    library: Library, before: dict[str, str], files: set[str], facts: dict[str, str]
) -> Changes:
    """`before` has each module's file before the update, and `facts` the earlier facts of some `files`."""
    changed: Changes = defaultdict(set)
    for module in with_packages(before) ^ library.modules if before != library.files else ():
        package, _, name = module.rpartition("/")
        changed[package].add(name)
        changed[module].add(ANY_NAME)
    for module, _ in before.items() ^ library.files.items():
        changed[module].add(ANY_NAME)
    for file in files & library.module_of.keys():
        if file in facts:
            difference = _interface(json.loads(facts[file])) ^ _interface(library.packed("facts", file))
            changed[library.module_of[file]].update(name for name, _ in difference)
        else:
            changed[library.module_of[file]].add(ANY_NAME)
    return changed


def _interface(facts: dict[str, Any]) -> set[tuple[str, str]]:
    """What a module binds, without the lines, which most edits move."""
    found = {(ANY_NAME, to_json(facts["stars"]))}
    for key, each in facts["bindings"].items():
        name = key.rpartition(".")[2]
        placeless = each if type(each) is str else [each[0], *map(_placeless, each[2:])]
        found.add((ANY_NAME if name == "__all__" else name, to_json([key, placeless])))
    return found


def _placeless(value: Value) -> Value:
    if type(value) is dict:
        return {key: _placeless(part) for key, part in value.items() if key != "line" or "call" not in value}
    return list(map(_placeless, value)) if type(value) is list else value
