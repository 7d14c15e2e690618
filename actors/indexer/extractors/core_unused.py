"""Core: definitions that nothing uses. It errs towards silence, since the answer gets code deleted."""

from actors.indexer.project import Project
from actors.indexer.resolver import TYPING_BASES
from actors.indexer.tables import Rows, project_table
from actors.indexer.vocabulary import Api, Definition

# Any other decorator may register what it decorates.
INERT = Api(
    "builtins functools dataclasses contextlib typing",
    "staticmethod classmethod property cached_property cache lru_cache dataclass contextmanager "
    "asynccontextmanager final total_ordering",
)
CALLED_BY_NAME = ("test", "Test", "pytest_", "setup", "teardown", "setUp", "tearDown", "visit_")
ENTRY_POINTS = ("main", "upgrade", "downgrade", "create_app", "make_app", "load_tests")


@project_table("name kind")
def unused(project: Project) -> Rows:
    """Each function, method and class that nothing names, imports or exports, and that no decorator,
    base class or test runner may call."""
    used = set(project.named)
    for listing in project.variables_named("__all__"):
        used.update(project.entities[f"{listing.owner}.{name}"] for name in project.texts(listing.value))
    for key, found in project.entities.bindings.items():
        if key not in used and type(found) is list and found[0] in ("function", "class"):
            owner, _, name = key.rpartition(".")
            if (
                f"?.{name}" in used
                or name.endswith("__")
                or name.startswith(CALLED_BY_NAME)
                or name in ENTRY_POINTS
            ):
                continue
            each, holder = project.definition(key), project.definition(owner)
            in_class = holder is not None and holder.kind == "class"
            if each is None or not all(project.value_is(decorator, INERT) for decorator in each.decorators):
                continue
            if each.kind == "class" and (in_class or _may_register(project, each)):
                continue
            if not (in_class and _may_be_dispatched(project, owner, name, used)):
                yield each, each.name, "method" if in_class else each.kind


def _is_foreign(project: Project, entity: str) -> bool:
    return entity not in project.entities.bindings and not entity.startswith(TYPING_BASES)


def _may_register(project: Project, each: Definition) -> bool:
    """A base class can find its subclasses, through `__subclasses__`, a metaclass or a framework."""
    plain = all(base.startswith(("builtins.", *TYPING_BASES)) for base in project.bases(each.key))
    return not plain or "kw" in each.value


def _may_be_dispatched(project: Project, owner: str, name: str, used: set[str]) -> bool:
    families = project.notes.setdefault("families", {})
    if owner not in families:
        heirs = (descendant.key for descendant in project.descendants.get(owner, ()))
        relatives = {relative for each in (owner, *heirs) for relative in project.lineage(each)}
        families[owner] = relatives, any(_is_foreign(project, each) for each in relatives)
    relatives, has_foreign = families[owner]
    return has_foreign or any(f"{each}.{name}" in used for each in relatives)
