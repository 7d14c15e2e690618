"""The extractors. Importing one registers its tables: see `actors.indexer.tables`."""

from importlib import import_module

EXTRACTORS = (
    "core_definitions",
    "core_statements",
    "core_unused",
    "framework",
    "flask",
    "asynchronous",
    "security",
    "testing",
    "types",
    "orm",
    "validation",
    "django_web",
    "tasks",
    "graphql",
    "cfg",
    "cdk",
    "django_advanced",
)


def load() -> None:
    for name in EXTRACTORS:
        import_module(f"{__name__}.{name}")
