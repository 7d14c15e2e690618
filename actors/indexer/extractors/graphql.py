"""The resolvers of Graphene, Ariadne and Strawberry."""

from actors.indexer.project import Project
from actors.indexer.tables import Rows, project_table
from actors.indexer.vocabulary import Api, argument

GRAPHENE = Api(
    "graphene graphene_django graphene_sqlalchemy",
    "ObjectType Interface Mutation ClientIDMutation DjangoObjectType SQLAlchemyObjectType Connection",
)
ARIADNE = Api("ariadne", "QueryType MutationType SubscriptionType ObjectType InterfaceType")
STRAWBERRY = Api("strawberry strawberry_django", "field mutation subscription")


@project_table("name type field framework", methods=["set_field"])
def graphql_resolvers(project: Project) -> Rows:
    """Each function `name` that resolves a `field` of a GraphQL `type`."""
    for owner, _ in project.subclasses(GRAPHENE):
        for name, member in project.members(owner.key).items():
            if member.kind == "function" and name.startswith(("resolve_", "mutate")):
                yield member, member.name, owner.short_name, name.removeprefix("resolve_"), "graphene"
            elif isinstance(member.value, dict) and (resolver := argument(member.value, None, "resolver")):
                yield member, project.name_of(resolver), owner.short_name, name, "graphene"
    for call in project.calls_on(ARIADNE, "field", "source", "set_field"):
        _, kind, made = project.origin(call.receiver)
        type_name = project.text(argument(made, 0, "name")) or project.is_a(kind, ARIADNE).removesuffix(
            "Type"
        )
        field = project.text(argument(call.call, 0, "name"))
        yield call, call.handler(project.name_of, 1, "resolver"), type_name, field, "ariadne"
    for each, decorator, _ in project.decorated(STRAWBERRY):
        field = project.text(argument(decorator, None, "name")) or each.short_name
        yield each, each.name, each.owner.rpartition(".")[2], field, "strawberry"
    for each in project.variables_of(STRAWBERRY):
        if resolver := argument(each.value, 0, "resolver"):
            yield (
                each,
                project.name_of(resolver),
                each.owner.rpartition(".")[2],
                each.short_name,
                "strawberry",
            )
