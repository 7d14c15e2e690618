"""What mutations need to know about a parent, which is parsed once for all its children."""

import ast
import builtins
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from actors.mutator.builder import HOT, SETUP, TOP, USUAL_ATTRIBUTES, USUAL_BUILTINS, Variable
from actors.mutator.grammar import KINDS
from syntax.bindings import DEFINITIONS, names_bound, sole_name_bound
from syntax.edits import Located, Source
from syntax.scripts import PROBE, SLOT_ORDER, is_timed

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DISPLAYS = {ast.List: "list", ast.Tuple: "tuple", ast.Dict: "dict", ast.Set: "set", ast.JoinedStr: "str"}
DISPLAYS |= {ast.ListComp: "list", ast.Compare: "bool", ast.Lambda: "fn"}
WORD = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
MAX_SUPPLIERS = 20  # how many statements back they are looked for
HARNESS = frozenset({"print", "range", "repr", "globals", "Exception"})


class Site(NamedTuple):
    """A statement, and what code that is put before it can rely on."""

    statement: ast.stmt
    top: ast.stmt  # new globals go before this
    loop: ast.stmt | None  # and new locals before this
    clock: str
    visible: tuple[dict[str, list[str]], ...]
    unassignable: set[str]


class Parsed(Source):
    """Each part is worked out once, when it is first needed."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._sites: dict[ast.stmt, Site] = {}
        self._blocks: dict[ast.stmt, list[tuple[ast.stmt, Variable]]] = {}
        self._locals: dict[ast.AST, list[str]] = {}
        self._sorted: dict[object, list[Located]] = {}

    def in_lines(self, group: type[Located] | str, window: range) -> list[Any]:
        """The nodes of a type, or of one of this class's named groups, that start in the window."""
        if group not in self._sorted:
            nodes = getattr(self, group) if isinstance(group, str) else self.nodes.of(group)
            self._sorted[group] = sorted(filter(self._is_editable, nodes), key=_line)
        nodes = self._sorted[group]
        start, stop = (bisect_left(nodes, line, key=_line) for line in (window.start, window.stop))
        return nodes[start:stop]

    def _is_editable(self, node: Located) -> bool:
        line = self.lines[node.lineno - 1]
        if isinstance(node, ast.stmt):
            return self.has_own_lines(node) and not line.endswith(("print(seen)", "append(repr(error))"))
        return "WARMUP" not in line and not line.lstrip().startswith(
            ("case ", "while ", "print(seen", "seen = ", "i = 0", "i += 1", SLOT_ORDER)
        )

    @cached_property
    def hot_loops(self) -> list[ast.For | ast.While]:
        loops = self.nodes.of(ast.For, ast.While)
        return [loop for loop in loops if "WARMUP" in self.lines[loop.lineno - 1]] or loops

    @cached_property
    def hot(self) -> list[ast.stmt]:
        """The statements in hot loops, but for a handler around a whole body."""
        spans = [range(loop.lineno + 1, (loop.end_lineno or 0) + 1) for loop in self.hot_loops]
        return [
            statement
            for statement in self.nodes.of(ast.stmt)
            if any(statement.lineno in span for span in spans)
            and not (isinstance(statement, ast.Try) and self.nodes.parent(statement) in self.hot_loops)
            and not isinstance(self.nodes.parent(statement), ast.ClassDef)
            and self.lines[statement.lineno - 1].strip() != "i += 1"
        ]

    @cached_property
    def steady(self) -> list[ast.stmt]:
        """The outermost hot statements, but for the timed changes."""
        hot = set(self.hot)
        return [
            statement
            for statement in self.hot
            if not is_timed(statement) and not hot.intersection([*self.ancestors(statement)][1:])
        ]

    def probed(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """Those whose results are observed, or all if there are none."""
        return [each for each in statements if PROBE in self.text_of(each)] or statements

    def with_suppliers(self, statement: ast.stmt) -> list[ast.stmt]:
        """The statement, after the earlier ones of its block that may set its variables up."""
        block = self.block_of(statement)
        position = block.index(statement)
        needed, wanted = [statement], self._variables_in(statement)
        for earlier in reversed(block[max(position - MAX_SUPPLIERS, 0) : position]):
            text = self.text_of(earlier)
            only_observes = text.startswith(PROBE) and ":=" not in text
            if only_observes or is_timed(earlier) or not self.has_own_lines(earlier):
                continue
            if not wanted.isdisjoint(names_bound(earlier) or self._variables_in(earlier)):
                needed.append(earlier)
                wanted |= self._variables_in(earlier)
        return needed[::-1]

    def _variables_in(self, statement: ast.stmt) -> set[str]:
        return self.variables.intersection(WORD.findall(self.text_of(statement)))

    @cached_property
    def variables(self) -> set[str]:
        """Every name that the program assigns to or defines, but for the harness's."""
        stored = {name.id for name in self.nodes.of(ast.Name) if isinstance(name.ctx, ast.Store)}
        defined = {name for definition in self.nodes.of(*DEFINITIONS) for name in names_bound(definition)}
        return (stored | defined) - {"i", "seen"}

    def locals_of(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[str]:
        """The names that it assigns to. None, if an assignment cannot be put first in it."""
        if function not in self._locals:
            own = self.nodes.scopes[function]
            hidden = {node for each in own.get(ast.comprehension, ()) for node in ast.walk(each.target)}
            stored = (name for name in own.get(ast.Name, ()) if isinstance(name.ctx, ast.Store))
            is_closed = ast.Global in own or ast.Nonlocal in own or self.margin(function.body[0]).strip()
            self._locals[function] = [] if is_closed else [name.id for name in stored if name not in hidden]
        return self._locals[function]

    @cached_property
    def in_callees(self) -> list[ast.stmt]:
        hosts = {self.nodes.scope(loop) for loop in self.hot_loops}
        return [
            inner
            for function in self.nodes.of(*FUNCTIONS)
            if function not in hosts
            for inner in function.body
        ]

    @cached_property
    def bindings(self) -> list[ast.stmt]:
        return [statement for statement in self.nodes.of(ast.stmt) if self.bound_by(statement)]

    @cached_property
    def typed(self) -> list[ast.expr]:
        """The expressions whose kind is known, and whose place any other of that kind can take."""
        candidates = self.nodes.of(ast.Name, ast.Constant, ast.BinOp, *DISPLAYS)
        return [
            node
            for node in candidates
            if isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            and self.kind_of(node) not in (None, "ticker")
            and not isinstance(self.nodes.parent(node), ast.JoinedStr | ast.FormattedValue)
            and not self.sets_a_size(node)
            and type(self.nodes.parent(node)).__name__ not in ("TemplateStr", "Interpolation")
            and not (isinstance(node, ast.Constant) and isinstance(node.value, str) and self._is_a_name(node))
        ]

    @cached_property
    def replaceable(self) -> set[ast.expr]:
        return set(self.typed)

    def sets_a_size(self, node: ast.AST) -> bool:
        """A large number here would only buy a time-out."""
        match parent := self.nodes.parent(node):
            case ast.Call(ast.Name("range") | ast.Attribute(attr="islice" | "repeat" | "center" | "zfill")):
                return True
            case ast.BinOp(_, ast.Pow() | ast.LShift(), right) if node is right:
                return True
            case ast.BinOp(_, ast.Mult()) if isinstance(node, ast.Constant) and node.value == 2:
                return True
        return isinstance(parent, ast.BinOp) and self.sets_a_size(parent)

    def _is_a_name(self, node: ast.Constant) -> bool:
        return not isinstance(self.nodes.parent(node), ast.Assign | ast.BinOp | ast.Compare | ast.Return)

    @cached_property
    def used(self) -> list[Variable]:
        """The variables that the program reads."""
        loads = (name for name in self.nodes.of(ast.Name) if isinstance(name.ctx, ast.Load))
        return [(name.id, kind) for name in loads if (kind := self.kind_of(name))]

    @cached_property
    def attributes(self) -> Sequence[str]:
        found = {
            node.attr
            for node in self.nodes.of(ast.Attribute)
            if self.kind_of(node.value) in ("obj", "cls", "mod")
        }
        return sorted(name for name in found if not name.startswith("__")) or USUAL_ATTRIBUTES

    @cached_property
    def builtins(self) -> Sequence[str]:
        names = {name.id for name in self.nodes.of(ast.Name)}
        return (
            sorted(name for name in names - HARNESS if name.islower() and hasattr(builtins, name))
            or USUAL_BUILTINS
        )

    @cached_property
    def modules(self) -> set[str]:
        imports = (statement for statement in self.tree.body if isinstance(statement, ast.Import))
        return {alias.name for statement in imports for alias in statement.names if not alias.asname}

    @cached_property
    def _inferred(self) -> dict[str, str]:
        """Kinds for the names of a user's script, which do not state them."""
        kinds = {"i": "int"} | {node.name: "cls" for node in self.nodes.of(ast.ClassDef)}
        hosts = {self.nodes.scope(loop) for loop in self.hot_loops}
        kinds |= {node.name: "fn" for node in self.nodes.of(ast.FunctionDef) if node not in hosts}
        for assignment in self.nodes.of(ast.Assign):
            match assignment:
                case ast.Assign([ast.Name(name)], ast.Constant(value)) if type(value).__name__ in KINDS:
                    kinds.setdefault(name, type(value).__name__)
                case ast.Assign([ast.Name(name)], ast.Call(ast.Name(callee))) if kinds.get(callee) == "cls":
                    kinds.setdefault(name, "obj")
                case ast.Assign([ast.Name(name)], value) if type(value) in DISPLAYS:
                    kinds.setdefault(name, DISPLAYS[type(value)])
        return {
            name: kind for name, kind in kinds.items() if name not in ("seen", "Main") and name[:4] != "tmp_"
        }

    def kind_of_name(self, name: str) -> str | None:
        prefix, _, suffix = name.partition("_")
        return prefix if len(suffix) == 4 and prefix in KINDS else self._inferred.get(name)

    def kind_of(self, node: ast.expr) -> str | None:
        match node:
            case ast.Name(name):
                return self.kind_of_name(name)
            case ast.Constant(value):
                return type(value).__name__ if type(value).__name__ in KINDS else None
            case ast.BinOp(left, _, right):
                return kind if (kind := self.kind_of(right)) and self.kind_of(left) == kind else None
        return DISPLAYS.get(type(node))

    def bound_by(self, statement: ast.stmt) -> Variable | None:
        name = sole_name_bound(statement)
        return (name, kind) if name and (kind := self.kind_of_name(name)) else None

    def ancestors(self, node: ast.AST) -> Iterator[ast.stmt]:
        """The statement that the node is or is in, and those around it."""
        link: ast.AST | None = node
        while link:
            if isinstance(link, ast.stmt):
                yield link
            link = self.nodes.parent(link)

    def site(self, node: Located) -> Site:
        chain = list(self.ancestors(node))
        if chain[0] not in self._sites:
            self._sites[chain[0]] = self._survey(chain)
        return self._sites[chain[0]]

    def _bindings_before(self, statement: ast.stmt) -> list[tuple[ast.stmt, Variable]]:
        """In its block. Each block is read once, so that a long one does not make every child cost more."""
        block = self.block_of(statement)
        if block[0] not in self._blocks:
            self._blocks[block[0]] = [(each, bound) for each in block if (bound := self.bound_by(each))]
        found = self._blocks[block[0]]
        return found[: bisect_left(found, _place(statement), key=lambda binding: _place(binding[0]))]

    def _survey(self, chain: list[ast.stmt]) -> Site:
        scope = self.nodes.scope(chain[0])
        loops = [link for link in chain[1:] if link in self.hot_loops and self.nodes.scope(link) is scope]
        loop = loops[-1] if loops and isinstance(scope, FUNCTIONS) and self.has_own_lines(loops[-1]) else None
        visible: tuple[dict[str, list[str]], ...] = ({}, {}, {})
        unassignable = set()
        for link in chain:
            owner = self.nodes.scope(link)
            if isinstance(owner, ast.ClassDef):
                continue
            for earlier, (name, kind) in self._bindings_before(link):
                before_loop = loop and earlier.lineno < loop.lineno
                level = TOP if link is chain[-1] else SETUP if before_loop else HOT
                visible[level].setdefault(kind, []).append(name)
                if owner is not scope:
                    unassignable.add(name)
        clock = ""
        for link in filter(self.hot_loops.__contains__, chain[1:]):
            if self.lines[link.lineno - 1].lstrip().startswith(("for i in", "while i <")):
                clock = "i"
                visible[HOT].setdefault("int", []).append(clock)
        return Site(chain[0], chain[-1], loop, clock, visible, unassignable)


def _place(node: Located) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _line(node: Located) -> int:
    return node.lineno
