"""Database models, with their tables, fields and relationships."""

from actors.indexer.models import django, sqlalchemy
from actors.indexer.models.shapes import Model
from actors.indexer.project import Project
from actors.indexer.tables import Rows, project_table


def _models(project: Project) -> list[Model]:
    if "models" not in project.notes:
        project.notes["models"] = [*django.models(project), *sqlalchemy.models(project)]
    return list(project.notes["models"])


@project_table("name table_name framework", methods=sqlalchemy.METHODS)
def models(project: Project) -> Rows:
    """Each Django, SQLAlchemy and SQLModel model. An abstract one has no `table_name`."""
    return ((model.place, model.place.name, model.table, model.framework) for model in _models(project))


@project_table("model position name type inherited")
def model_fields(project: Project) -> Rows:
    """Each column and many-to-many field, with the inherited ones and those that Django adds (`id`)."""
    for model in _models(project):
        for position, field in enumerate(field for field in model.fields if field.type):
            inherited = model.place.key not in (field.place.key, field.place.owner)
            yield field.place, model.place.name, position, field.name, field.type, inherited


@project_table("model name kind target")
def model_relationships(project: Project) -> Rows:
    """`kind` is the field's class, or `relationship`; `target` is a model, or the string that names one."""
    for model in _models(project):
        for field in model.fields:
            if field.relation:
                yield field.place, model.place.name, field.name, field.relation, field.target
