"""AWS CDK constructs: calls of a CDK class, or of a subclass, that are given a scope and an id."""

from collections.abc import Iterator

from actors.indexer.project import Project
from actors.indexer.tables import Rows, local_table
from actors.indexer.vocabulary import Api, CallSite, last_name

CDK = Api("aws_cdk constructs")


def _constructs(project: Project) -> Iterator[tuple[CallSite, str]]:
    for site in project.calls_to(CDK):
        has_scope = site.arguments and site.arguments[0][1] in ("name", "call")
        identity = site.argument(1, "id", "construct_id")
        if has_scope and identity and last_name(site.entity)[:1].isupper():
            yield site, identity.strip("'\"")


@local_table("scope class id")
def cdk_constructs(project: Project) -> Rows:
    """Each construct that is made."""
    return ((site, site.scope, project.display(site.entity), name) for site, name in _constructs(project))


@local_table("id name value")
def cdk_properties(project: Project) -> Rows:
    """The keyword arguments of the construct `id` on the same line, as source text."""
    for site, name in _constructs(project):
        for keyword, _, text in site.arguments:
            if keyword not in (None, "scope", "id", "construct_id"):
                yield site, name, keyword, text
