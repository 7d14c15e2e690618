"""Pydantic models, Marshmallow schemas, REST framework serializers and WTForms forms."""

from collections.abc import Iterator
from typing import NamedTuple

from actors.indexer.project import Project
from actors.indexer.tables import Rows, local_table
from actors.indexer.vocabulary import Api, Definition, argument, callee, last_name


class Library(NamedTuple):
    name: str
    bases: Api
    fields: Api | None  # None if annotations are the fields
    validators: Api | None  # None if they are methods named `validate_FIELD`


LIBRARIES = (
    Library(
        "pydantic",
        Api("pydantic pydantic_settings sqlmodel", "BaseModel BaseSettings RootModel GenericModel SQLModel"),
        None,
        Api("pydantic", "validator root_validator field_validator model_validator"),
    ),
    Library(
        "marshmallow",
        Api(
            "marshmallow flask_marshmallow marshmallow_sqlalchemy",
            "Schema SQLAlchemySchema SQLAlchemyAutoSchema",
        ),
        Api("marshmallow flask_marshmallow marshmallow_sqlalchemy"),
        Api("marshmallow", "validates validates_schema"),
    ),
    Library(
        "drf",
        Api(
            "rest_framework",
            "BaseSerializer Serializer ModelSerializer HyperlinkedModelSerializer ListSerializer",
        ),
        Api("rest_framework"),
        None,
    ),
    Library(
        "wtforms",
        Api("wtforms flask_wtf", "Form FlaskForm"),
        Api("wtforms flask_wtf wtforms_sqlalchemy"),
        None,
    ),
)
ANNOTATED_VALIDATORS = Api("pydantic", "AfterValidator BeforeValidator PlainValidator WrapValidator")


def _schemas(project: Project) -> Iterator[tuple[Library, Definition, str]]:
    return ((library, *found) for library in LIBRARIES for found in project.subclasses(library.bases))


@local_table("name framework base model")
def schemas(project: Project) -> Rows:
    """Each class that validates data, with the `model` that its `Meta` names."""
    for library, schema, base in _schemas(project):
        yield schema, schema.name, library.name, base, project.name_of(project.option(schema.key, "model"))


@local_table("schema name type definition")
def schema_fields(project: Project) -> Rows:
    """Their fields, inherited ones too. One that only `Meta.fields` lists has no `type`."""
    for library, schema, _ in _schemas(project):
        members = project.members(schema.key)
        for name, member in members.items():
            if member.kind != "variable":
                continue
            definition = project.spell(member.value)[:200] if member.value != {} else None
            if library.fields and project.value_is(member.value, library.fields):
                yield member, schema.name, name, last_name(callee(member.value)), definition
            elif not library.fields and member.is_annotated_field:
                yield member, schema.name, name, project.spell(member.annotation), definition
        for name in project.texts(project.option(schema.key, "fields")):
            if name not in members and name.isidentifier() and name != "__all__":
                yield schema, schema.name, name, None, None


@local_table("schema field validator")
def schema_validators(project: Project) -> Rows:
    """Their validators. One that checks the whole object has no `field`."""
    for library, schema, _ in _schemas(project):
        for name, member in project.members(schema.key).items():
            if member.kind == "variable":
                call = member.value if isinstance(member.value, dict) else {}
                for check in project.items(argument(call, None, "validators", "validate")):
                    yield member, schema.name, name, project.name_of(check)
                annotation = project.constant(member.annotation)
                for extra in annotation.get("index", ()) if isinstance(annotation, dict) else ():
                    if project.value_is(extra, ANNOTATED_VALIDATORS):
                        yield member, schema.name, name, project.name_of(argument(extra, 0, "func"))
            elif library.validators and (decorator := project.decorator(member, library.validators)):
                for field in project.texts(decorator.get("args")) or [None]:  # type: ignore[list-item]
                    yield member, schema.name, field, member.name
            elif not library.validators and (name == "validate" or name.startswith("validate_")):
                yield member, schema.name, name.partition("_")[2] or None, member.name
