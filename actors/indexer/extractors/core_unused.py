"""Core: definitions that nothing uses. It errs towards silence, since the answer gets code deleted."""

import re
from itertools import chain

from actors.indexer.library import Library
from actors.indexer.project import Project
from actors.indexer.resolver import TYPING_BASES
from actors.indexer.tables import Rows, note, project_table
from actors.indexer.vocabulary import Api, Definition, Place, last_name

# Any other decorator may register what it decorates.
INERT = Api(
    "builtins functools dataclasses contextlib typing",
    "staticmethod classmethod property cached_property cache lru_cache dataclass contextmanager "
    "asynccontextmanager final total_ordering",
)
CALLED_BY_NAME = ("test", "Test", "pytest_", "setup", "teardown", "setUp", "tearDown", "visit_")
RESULT_OF_FUNCTION = re.compile(r"\.[a-z_]\w*\.\(\)\.\w+$")
FOREIGN = ""  # stands for a base outside the project, which may call any method
ENTRY_POINTS = ("main", "upgrade", "downgrade", "create_app", "make_app", "load_tests")


@note
def unused_in_shard(project: Project) -> list[tuple[str, str, int, str]]:
    named, candidates = project.named, []
    for key in (*project.keys("function"), *project.keys("class")):
        owner, _, name = key.rpartition(".")
        if f"?.{name}" in named or key.replace("/", ".") in named or name.endswith("__"):
            continue
        if name.startswith(CALLED_BY_NAME) or name in ENTRY_POINTS or not (each := project.definition(key)):
            continue
        in_class = type(holder := project.entities.stored(owner)) is list and holder[0] == "class"
        if each.kind == "class" and (in_class or _may_register(project, each)):
            continue
        if not each.decorators or all(project.value_is(decorator, INERT) for decorator in each.decorators):
            candidates.append((each.name, each.file, each.line, "method" if in_class else each.kind))
    return candidates


@note
def exported(project: Project) -> list[str]:
    return [
        project.display(project.entities[f"{listing.owner}.{name}"])
        for listing in project.variables_named("__all__")
        for name in project.texts(listing.value)
    ]


@note
def called_on_results(project: Project) -> list[str]:
    """What a library's function returns may be ours, as with `stack.enter_context(Store()).save()`."""
    entities = (each for each in project.entities.values() if ".()." in each)
    return sorted({last_name(each) for each in entities if RESULT_OF_FUNCTION.search(each)})


@note
def lineages(project: Project) -> list[list[str]]:
    return [
        [each.replace("/", ".") if project.defines(each) else FOREIGN for each in lineage]
        for key in project.keys("class")
        if len(lineage := [each for each in project.lineage(key) if not each.startswith(TYPING_BASES)]) > 1
    ]


@project_table("name kind")
def unused(project: Project) -> Rows:
    """Each function, method and class that nothing names, imports or exports, and that no decorator,
    base class or test runner may call."""
    library = project.inputs.sweep()
    places = {name: place for shard in library.notes("unused_in_shard") for name, *place in shard}
    exported = set(chain.from_iterable(library.notes("exported")))
    loose = set(chain.from_iterable(library.notes("called_on_results")))
    names = (name for name in places.keys() - exported if last_name(name) not in loose)
    left = _unnamed(library, {name: [name, f"?.{last_name(name)}"] for name in names})
    # The classes through which a method may be called: its owner's bases, and its heirs and their bases.
    families: dict[str, set[str]] = {name.rpartition(".")[0]: set() for name in left}
    for lineage in chain.from_iterable(library.notes("lineages")):
        for owner in families.keys() & lineage:
            families[owner].update(lineage)
    dispatches = {
        name: [f"{relative}.{last_name(name)}" for relative in family]
        for name in left
        if FOREIGN not in (family := families[name.rpartition(".")[0]])
    }
    for name in sorted(_unnamed(library, dispatches)):
        file, line, kind = places[name]
        yield Place(file, line), name, kind


def _unnamed(library: Library, spellings: dict[str, list[str]]) -> list[str]:
    """The keys, none of whose spellings is a target in any file."""
    unseen = set(chain.from_iterable(spellings.values()))
    for targets in library.all_targets() if unseen else ():
        unseen.difference_update(targets)
    return [name for name, each in spellings.items() if unseen.issuperset(each)]


def _may_register(project: Project, each: Definition) -> bool:
    """A base class can find its subclasses, through `__subclasses__`, a metaclass or a framework."""
    plain = all(base.startswith(("builtins.", *TYPING_BASES)) for base in project.bases(each.key))
    return not plain or "kw" in each.value
