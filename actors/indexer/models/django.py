"""Django's models, by the rules of its `ModelBase`: abstract, proxy and multi-table inheritance."""

from collections.abc import Iterator

from actors.indexer.models.django_apps import Applications
from actors.indexer.models.shapes import Field, Model
from actors.indexer.project import Project
from actors.indexer.vocabulary import Api, Definition, argument, callee, last_name

MODEL = Api("django", "Model")
DJANGO = Api("django.db django.contrib.postgres django.contrib.gis.db")
FORMS = Api("django.forms")
RELATIONS = ("ForeignKey", "OneToOneField", "ManyToManyField")
FIELD_ENDINGS = ("Field", "ForeignKey", "ParentalKey", "PrimaryKey", "TaggableManager")
NO_COLUMN = ("GenericForeignKey", "GenericRelation")
PASSWORD = "password:CharField last_login:DateTimeField"
PERMISSIONS = "is_superuser:BooleanField groups:ManyToManyField user_permissions:ManyToManyField"
# The fields of abstract models that live outside the project.
LIBRARY_FIELDS = {
    "AbstractBaseUser": PASSWORD,
    "PermissionsMixin": PERMISSIONS,
    "AbstractUser": f"{PASSWORD} {PERMISSIONS} username:CharField first_name:CharField last_name:CharField "
    "email:EmailField is_staff:BooleanField is_active:BooleanField date_joined:DateTimeField",
    "AbstractBaseSession": "session_key:CharField session_data:TextField expire_date:DateTimeField",
    "TimeStampedModel": "created:DateTimeField modified:DateTimeField",
    "SoftDeletableModel": "is_removed:BooleanField",
    "PolymorphicModel": "polymorphic_ctype:ForeignKey",
    "MPTTModel": " ".join(f"{name}:PositiveIntegerField" for name in ("lft", "rght", "tree_id", "level")),
    "MP_Node": "path:CharField depth:PositiveIntegerField numchild:PositiveIntegerField",
    "TagBase": "name:CharField slug:SlugField",
    "TaggedItemBase": "tag:ForeignKey",
    "GenericTaggedItemBase": "content_type:ForeignKey object_id:IntegerField",
}
LIBRARY_MODELS = Api(
    "django.contrib django_extensions model_utils polymorphic mptt treebeard taggit modelcluster",
    " ".join([*LIBRARY_FIELDS, "User", "Group", "ItemBase", "ClusterableModel"]),
)


def models(project: Project) -> Iterator[Model]:
    if not project.uses(MODEL):
        return
    found = {each.key: each for api in (MODEL, LIBRARY_MODELS) for each, _ in project.subclasses(api)}
    for each in project.classes_with(DJANGO):  # the base is another package's, but the fields give it away
        if each.key not in found and _has_foreign_base(project, each):
            made = (
                project.value_is(one.value, DJANGO)
                for one in project.members(each.key).values()
                if _is_call(one)
            )
            if any(name.endswith(("Field", "Key")) for name in made):
                found[each.key] = each
    builder = _Builder(project, found)
    builder.add_heirs_of_looked_up_models()
    yield from map(builder.model, found)


def _is_call(member: Definition) -> bool:
    return member.kind == "variable" and isinstance(member.value, dict) and "call" in member.value


def _has_foreign_base(project: Project, each: Definition) -> bool:
    outside = (base for base in project.lineage(each.key) if not project.defines(base))
    return any(not base.startswith(("builtins.", "typing.", "abc.", "django.")) for base in outside)


class _Builder:
    def __init__(self, project: Project, classes: dict[str, Definition]) -> None:
        self._project, self._classes = project, classes
        self._built: dict[str, Model] = {}
        self._apps = Applications(project)
        self._looked_up: dict[str, str] = {}  # the base of each class that has it from `get_model`

    def add_heirs_of_looked_up_models(self) -> None:
        project = self._project
        wanted = {
            each.key: label
            for each in project.classes_in(*project.files_ending(["get_model"]))
            for base in each.value.get("args", ())
            if (label := self._apps.model_in(project.constant(base)))
        }
        known = self._classes if wanted else ()
        labelled = {f"{self._apps.of(key)[1]}.{last_name(key)}".lower(): key for key in known}
        self._looked_up = {key: labelled[label] for key, label in wanted.items() if label in labelled}
        heirs = filter(None, map(project.definition, self._looked_up))
        self._classes |= {each.key: each for each in (*heirs, *project.descendants(*self._looked_up))}

    def _ancestors(self, key: str) -> list[str]:
        lineage = self._project.lineage
        more = (lineage(self._looked_up[each]) for each in lineage(key) if each in self._looked_up)
        return [each for line in (lineage(key), *more) for each in line if each != key]

    def model(self, key: str) -> Model:
        if key not in self._built:
            self._built[key] = Model(self._classes[key], None, "django", [])  # for a cycle of bases
            self._built[key] = self._build(self._classes[key])
        return self._built[key]

    def _build(self, model: Definition) -> Model:
        project = self._project
        ancestors = [self.model(key) for key in self._ancestors(model.key) if key in self._classes]
        concrete = [each for each in ancestors if each.table]
        meta = f"{model.key}.Meta"
        is_abstract = project.attribute(meta, "abstract", inherited=False) is True
        if concrete and not project.definition(meta):
            meta = ""  # only an abstract parent's is inherited
        elif not project.definition(meta):
            meta = project.entities.member(model.key, "Meta")
        if concrete and project.attribute(meta, "proxy") is True:
            return Model(model, concrete[0].table, "django", concrete[0].fields)
        fields, has_key = self._fields(model, concrete)
        if is_abstract:
            return Model(model, None, "django", fields)
        config, label = self._apps.of(model.key)
        if not has_key:
            kind = project.text(project.attribute(config, "default_auto_field")) or self._default_key()
            fields.insert(0, Field(model, "id", last_name(kind)))
        if project.attribute(meta, "order_with_respect_to"):
            fields.append(Field(model, "_order", "OrderWrt"))
        label = project.text(project.attribute(meta, "app_label")) or label
        table = project.text(project.attribute(meta, "db_table"))
        return Model(model, table or f"{label}_{model.short_name.lower()}", "django", fields)

    def _default_key(self) -> str:
        settings = self._project.variables_named("DEFAULT_AUTO_FIELD")
        return self._project.text(settings[0].value) if settings else "AutoField"

    def _fields(self, model: Definition, concrete: list[Model]) -> tuple[list[Field], bool]:
        project = self._project
        fields: dict[str, Field] = {}
        for ancestor in reversed(project.lineage(model.key)):
            listed = (
                "" if project.definition(ancestor) else LIBRARY_FIELDS.get(LIBRARY_MODELS.match(ancestor), "")
            )
            for name, _, kind in (pair.partition(":") for pair in listed.split()):
                fields[name] = Field(model, name, kind)
        has_key, linked = bool(concrete) or "session_key" in fields, set()
        for name, member in project.members(model.key).items():
            fields.pop(name, None)
            if member.owner in self._classes and (field := self._field(name, member, model)):
                fields[name] = field
                has_key |= argument(member.value, None, "primary_key") is True or name == "pk"
                if argument(member.value, None, "parent_link") is True:
                    linked.add(field.target)
        inherited = {field.name: field for parent in reversed(concrete) for field in parent.fields}
        for parent in concrete:
            nearer = (other for other in concrete if other is not parent)
            if (
                not any(parent.place.key in project.lineage(other.place.key) for other in nearer)
                and not linked
            ):
                name = f"{parent.place.short_name.lower()}_ptr"
                fields[name] = Field(model, name, "OneToOneField", "OneToOneField", parent.place.name)
        return list((inherited | fields | inherited).values()), has_key

    def _field(self, name: str, member: Definition, model: Definition) -> Field | None:
        project = self._project
        if not _is_call(member):
            return None
        call = project.written_out(member.value)
        made = project.entities[callee(call)]
        is_foreign = not project.definition(made) and not made.startswith("builtins.")
        inner = argument(call, 0)
        if is_foreign and last_name(made).islower() and isinstance(inner, dict) and "call" in inner:
            call, made = inner, project.entities[callee(inner)]  # `encrypt(CharField())`
        if (factory := project.definition(made)) and factory.kind == "function":
            made = project.origin(f"{made}.()")[1] or made
        lineage = project.lineage(made)
        names = [last_name(each) for each in lineage if DJANGO.match(each) or not project.definition(each)]
        kind = last_name(lineage[0])
        if project.is_a(lineage[0], FORMS) or any(each in NO_COLUMN for each in (kind, *names)):
            return None
        if not any(each.endswith(FIELD_ENDINGS) for each in names):
            return None
        relation = next((known for each in names for known in RELATIONS if each.endswith(known)), "")
        target = project.name_of(argument(call, 0, "to")) if relation else None
        return Field(member, name, kind, relation, model.name if target == "self" else target)
