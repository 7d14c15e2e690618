"""Tests as pytest and unittest collect them, and what they are built from."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from posixpath import normpath

from actors.indexer.project import Project
from actors.indexer.source import SourceFile
from actors.indexer.tables import Rows, local_table, packed_table
from actors.indexer.values import Value
from actors.indexer.vocabulary import Api, Definition, argument, callee, last_name

TEST_CASES = Api(
    "unittest django.test django.contrib.staticfiles rest_framework.test twisted.trial tornado.testing "
    "absl.testing testtools flask_testing aiohttp.test_utils",
    "TestCase IsolatedAsyncioTestCase SimpleTestCase TransactionTestCase LiveServerTestCase APITestCase "
    "StaticLiveServerTestCase APISimpleTestCase APITransactionTestCase SynchronousTestCase AsyncTestCase "
    "AsyncHTTPTestCase AioHTTPTestCase",
)
FIXTURES = Api("pytest _pytest pytest_asyncio pytest_trio", "fixture yield_fixture trio_fixture")
MARKS = Api("pytest.mark")
HOOK_MARKS = Api("pytest _pytest pluggy", "hookimpl")
MOCKS = Api(
    "unittest.mock mock", "patch object dict multiple Mock MagicMock AsyncMock PropertyMock create_autospec"
)
HYPOTHESIS = Api("hypothesis", "given composite")
DEFAULT_PATTERNS = {
    "python_files": ["test_*.py", "*_test.py"],
    "python_classes": ["Test"],
    "python_functions": ["test"],
}
NEVER_ENTERED = ["*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}"]
PROPERTIES = Api("builtins functools", "property cached_property")
PARTIAL = Api("functools", "partial")
STATE_MACHINE_CASE = Api("hypothesis.stateful", "TestCase")
MAX_NESTING = 8
ABSTRACT = Api("abc", "abstractmethod")


def _matches(project: Project, option: str, name: str) -> bool:
    patterns = project.settings.get(option) or DEFAULT_PATTERNS[option]
    if option == "python_files":
        return any(
            fnmatchcase(f"/{name}", f"*/{p}") if "/" in p else fnmatchcase(name.rpartition("/")[2], p)
            for p in patterns
        )
    return any(name.startswith(pattern) or fnmatchcase(name, pattern) for pattern in patterns)


def _collected_files(project: Project) -> list[str]:
    """As `pytest` without arguments finds them, which looks everywhere if `testpaths` matches nothing."""
    files = [file for file in project.paths if _matches(project, "python_files", file)]
    roots = [normpath(root) for root in project.settings.get("testpaths", ())]
    avoided = project.settings.get("norecursedirs", NEVER_ENTERED)
    if files and roots and project.inputs.ask("has_path", *roots):
        files = [each for each in files if any(fnmatchcase(f"{each}/", f"{root}/*") for root in roots)]
    found = []
    for file in files:
        folders = (
            folder
            for folder in PurePosixPath(file).parents[:-1]
            if not any(f"{r}/".startswith(f"{folder}/") for r in roots)
        )
        if not any(folder.match(pattern) for folder in folders for pattern in avoided if pattern.strip("./")):
            found.append(file)
    return found


def _names(project: Project, module: str, seen: set[str]) -> list[str]:
    """What a module binds, and may bind through `import *`."""
    if module in seen or not project.inputs.interface(module):  # which also notes that it was sought
        return []
    seen.add(module)
    facts = project.facts(project.files[module])
    own = (key[len(module) + 1 :] for key in facts["bindings"])
    return [name for name in own if "." not in name] + [
        name for source in facts["stars"] for name in _names(project, source, seen)
    ]


@local_table("name node_id framework", methods=["__test__"])
def tests(project: Project) -> Rows:
    """Each test, inherited ones too, under pytest's `node_id` without parameters. The patterns for files,
    classes and functions come from the pytest config in the indexed folder, if it has one."""
    collector = _Collector(project)
    for file in _collected_files(project):
        module = project.facts(file)["module"]
        if project.constant({"ref": f"{module}.__test__"}) is not False:
            members = {name: f"{module}.{name}" for name in _names(project, module, set())}
            yield from collector.collect(members, project.display(module), file, "pytest")
    for case, _ in project.subclasses(TEST_CASES):  # unittest's own discovery takes more files
        in_module = case.owner in project.files and not _matches(project, "python_files", case.file)
        if in_module and case.file.rpartition("/")[2].startswith("test"):
            members = {case.short_name: case.key}
            yield from collector.collect(members, project.display(case.owner), case.file, "pytest")


class _Collector:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._marks: dict[str, dict[str, Value]] = {}

    def _marked_in(self, file: str) -> dict[str, Value]:
        """What `thing.__test__ = False` marks."""
        if file not in self._marks:
            self._marks[file] = {
                self._project.entities[call["call"].removesuffix(".__test__")]: argument(call, None, "=")
                for _, call, _ in self._project.facts(file)["calls"]
                if call["call"].endswith(".__test__")
            }
        return self._marks[file]

    def collect(self, members: dict[str, str], owner: str, node_id: str, framework: str) -> Rows:
        """`members` has the ref of each name."""
        project = self._project
        for name, ref in members.items():
            if not (written := project.lookup({"ref": ref})):
                if STATE_MACHINE_CASE.match(project.entities[ref]) and (case := project.definition(ref)):
                    yield case, f"{owner}.{name}.runTest", f"{node_id}::{name}::runTest", "unittest"
                continue
            member = self._product(written)
            if member.kind not in ("function", "class"):
                continue
            marked = self._marked_in(member.file) | self._marked_in(node_id.partition("::")[0])
            wanted = marked.get(written.key, marked.get(member.key))
            if member.kind == "class" and framework != "unittest" and node_id.count("::") < MAX_NESTING:
                yield from self._in_class(member, name, wanted, f"{owner}.{name}", f"{node_id}::{name}")
            elif wanted is not False and self._is_function(member):
                is_named = (
                    name.startswith("test")
                    if framework == "unittest"
                    else wanted is True or _matches(project, "python_functions", name)
                )
                if is_named:
                    yield written, f"{owner}.{name}", f"{node_id}::{name}", framework

    def _product(self, member: Definition) -> Definition:
        """The function or class that a variable has from a factory, or from a decorator applied by hand."""
        project, call = self._project, member.value
        if member.kind != "variable" or not isinstance(call, dict) or "call" not in call:
            return member
        made = project.lookup({"ref": f"{call['call']}.()"})
        if not made and (call["call"].endswith(".()") or project.value_is(call, PARTIAL)):
            made = project.lookup(argument(call, 0))
        return made if made and made.kind in ("function", "class") else member

    def _is_function(self, member: Definition) -> bool:
        decorators = (self._project.decorator(member, api) for api in (FIXTURES, PROPERTIES))
        return member.kind == "function" and not any(decorators)

    def _in_class(self, member: Definition, name: str, wanted: Value, owner: str, node_id: str) -> Rows:
        project = self._project
        inner = project.members(member.key)
        if "abc.ABC" in project.lineage(member.key) and any(
            project.decorator(each, ABSTRACT) for each in inner.values()
        ):
            return
        if wanted is None:
            wanted = project.attribute(member.key, "__test__")
        is_case = project.is_a(member.key, TEST_CASES)
        is_named = wanted is True or _matches(project, "python_classes", name)
        if wanted is False or not (
            is_case or (is_named and inner.keys().isdisjoint(("__init__", "__new__")))
        ):
            return
        refs = {name: each.key for name, each in inner.items()}
        found = list(self.collect(refs, owner, node_id, "unittest" if is_case else "pytest"))
        if is_case and not found and "runTest" in inner:
            found = [(inner["runTest"], f"{owner}.runTest", f"{node_id}::runTest", "unittest")]
        yield from found


@local_table("name base")
def test_cases(project: Project) -> Rows:
    """Each subclass of a `TestCase`."""
    return ((case, case.name, base) for case, base in project.subclasses(TEST_CASES))


@local_table("name fixture scope autouse")
def fixtures(project: Project) -> Rows:
    """Each pytest fixture; `fixture` is the name that tests ask for."""
    for each, decorator, _ in project.decorated(FIXTURES):
        asked_as = project.text(argument(decorator, None, "name")) or each.short_name
        scope = project.text(argument(decorator, None, "scope")) or "function"
        yield each, each.name, asked_as, scope, argument(decorator, None, "autouse") is True


def _marks(project: Project) -> Iterator[tuple[Definition, str, Value]]:
    for each, decorator, _ in project.decorated(MARKS):
        yield each, each.name, decorator
    in_classes = (f"{each.key}.pytestmark" for each in project.classes if "pytestmark" in each.members)
    for variable in (
        *project.variables_named("pytestmark"),
        *filter(None, map(project.definition, in_classes)),
    ):
        for mark in map(project.constant, project.items(variable.value)):
            if project.value_is(mark, MARKS):
                yield variable, project.display(variable.owner), mark


@local_table("name marker expression")
def markers(project: Project) -> Rows:
    """Each `pytest.mark` on a function, class or module."""
    for place, name, mark in _marks(project):
        yield place, name, last_name(project.entities[callee(mark)]), project.spell(mark)[:200]


@local_table("name parameters cases")
def parametrizations(project: Project) -> Rows:
    """Each `parametrize`; the number of `cases` is null unless they are written out."""
    for place, name, mark in _marks(project):
        if last_name(project.entities[callee(mark)]) == "parametrize":
            names = ",".join(project.texts(argument(mark, 0, "argnames"))).split(",")
            cases = project.constant(argument(mark, 1, "argvalues"))
            count = len(cases) if isinstance(cases, list) else None
            yield place, name, [each.strip() for each in names if each.strip()], count


@local_table("scope kind patched")
def mocks(project: Project) -> Rows:
    """Each use of `unittest.mock` and of pytest-mock's `mocker`; `patched` is the first argument."""
    for site in project.calls_to(MOCKS):
        yield (
            site,
            site.scope,
            project.display(site.entity).rpartition("mock.")[2],
            site.argument(0, "target", "spec"),
        )
    for site in project.calls_named(*MOCKS.names, "spy", "stub"):
        fixture, _, kind = site.written.partition(".")
        if fixture.endswith("mocker") and not MOCKS.match(site.entity):  # pytest itself goes by the name
            yield site, site.scope, kind, site.argument(0, "target", "spec")


@local_table("name hook")
def pytest_hooks(project: Project) -> Rows:
    """Each `pytest_*` function in a `conftest.py` or a module that uses pytest, or that is a `hookimpl`."""
    has_conftest = any(path.endswith("conftest.py") for path in project.paths)
    for each in project.functions if project.uses(FIXTURES) or has_conftest else ():
        if ".pytest_" in each.key and each.short_name.startswith("pytest_"):
            uses_pytest = any(
                entity.startswith(("pytest", "_pytest")) for entity in project.targets(each.file)
            )
            if uses_pytest or each.file.endswith("conftest.py") or project.decorator(each, HOOK_MARKS):
                yield each, each.name, each.short_name


@local_table("name parameter strategy")
def hypothesis_strategies(project: Project) -> Rows:
    """Each argument of `@given`, and each `@composite` strategy."""
    for each, decorator, name in project.decorated(HYPOTHESIS):
        given = [*((None, value) for value in decorator.get("args", ())), *decorator.get("kw", {}).items()]
        for parameter, strategy in given if name == "given" else [(None, decorator)]:
            yield each, each.name, parameter, project.spell(strategy)


@packed_table("scope kind expression")
def assertions(file: SourceFile) -> Rows:
    """Each `assert`, `pytest.raises` and `pytest.warns`, and each call of a method named `assert*`."""
    rows = [
        (node.lineno, scope.number, "assert", file.text(node.test)) for scope, node in file.all(ast.Assert)
    ]
    if "assert" in (named := " ".join(file.refs)) or " pytest" in named:
        for scope, call in file.all(ast.Call):
            ref = scope.ref(call.func)
            asserts = type(call.func) is ast.Attribute and call.func.attr.startswith("assert")
            if asserts or ref in ("pytest.raises", "pytest.warns"):
                rows.append((call.lineno, scope.number, last_name(ref), file.text(call)))
    return rows
