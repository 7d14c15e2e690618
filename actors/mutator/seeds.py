"""Turning an ordinary script into programs that the fuzzer can heat, observe and mutate."""

import ast
import re

from actors.mutator.generate import guarded
from syntax.edits import Source, indented
from syntax.scripts import without_header

MAX_SEED_LINES = 5000
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Global)
OWN_SEEN = re.compile(r"\bseen\b")  # the name is needed for the probes; strings follow suit
HOT_LOOP = "for i in range(2 * WARMUP + 30):\n"
LAFLEUR_BOILERPLATE_END = "# FUSIL_BOILERPLATE_END"
LAFLEUR_HARNESS = re.compile(r"^def \w+_harness_\w+\(", re.MULTILINE)
LAFLEUR_WARMUP = 63  # what its loops are sized for; a target that needs more gets longer ones
OUTER_LOOP = re.compile(r"^for \w+ in range\(\d+(?=\):$)", re.MULTILINE)
LAFLEUR_PRELUDE = "import gc, random, sys\nfrom gc import collect\nfuzzer_rng = random.Random(1)\n"


def adapt(script: str) -> list[str] | str:
    """The forms of a script to try, the most faithful first; or why there are none."""
    is_lafleurs = LAFLEUR_BOILERPLATE_END in script or LAFLEUR_HARNESS.search(script)
    if is_lafleurs:
        script = LAFLEUR_PRELUDE + script.rpartition(LAFLEUR_BOILERPLATE_END)[2]
    try:
        source = Source(without_header(script))
        if len(source.lines) > MAX_SEED_LINES:
            return f"it has more than {MAX_SEED_LINES:,} lines"
        if "seen = []\n" in source.text and source.text.endswith("print(seen)\n"):
            return [source.text]  # one of our own
        forms = _forms(Source(OWN_SEEN.sub("seen_", source.text)))
        if is_lafleurs and forms and OUTER_LOOP.search(forms[0]):
            forms.insert(1, OUTER_LOOP.sub(rf"\g<0> * WARMUP // {LAFLEUR_WARMUP}", forms[0]))
        return forms
    except SyntaxError as error:
        return f"it does not compile: {error.msg}" + f" (line {error.lineno})" * bool(error.lineno)
    except (RecursionError, MemoryError, ValueError):
        return "it is nested too deeply"


def _forms(source: Source) -> list[str]:
    # A child's imports go first, where a `__future__` import would have to be.
    body = [
        each
        for each in source.tree.body
        if not (isinstance(each, ast.ImportFrom) and each.module == "__future__")
    ]
    if len(body) < len(source.tree.body):
        _quote_annotations(source)
    if not body:
        return []
    forms = [ast.unparse(ast.Module(body, []))]
    first_action = 1 + max(
        (index for index, each in enumerate(body) if isinstance(each, DEFINITIONS)), default=-1
    )
    setup, actions = (
        ast.unparse(ast.Module(part, [])) for part in (body[:first_action], body[first_action:])
    )
    if actions:
        loop = HOT_LOOP + indented(guarded(actions), "    ").rstrip()
        names = source.nodes.scopes[source.tree].get(ast.Name, ())
        if any(
            isinstance(each.ctx, ast.Store) and each.lineno >= body[first_action].lineno for each in names
        ):
            # A loop that writes globals leaves no trace alive. So these run once, and then again as locals.
            forms.append(f"{forms[0]}\ndef hot_():\n{indented(loop, '    ')}hot_()")
        forms.append(f"{setup}\n{loop}".strip())
    return [f"seen = []\n{form}\nprint(seen)\n" for form in forms]


def _quote_annotations(source: Source) -> None:
    for node in source.nodes.of(ast.arg, ast.AnnAssign, ast.FunctionDef, ast.AsyncFunctionDef):
        field = "returns" if hasattr(node, "returns") else "annotation"
        if annotation := getattr(node, field):
            setattr(node, field, ast.Constant(ast.unparse(annotation)))
