"""From a suspect to a sample: confirm it, reduce it, find the plainest way to run it, and locate it.

Reduction runs in fork servers, where a trial is cheap. Its result counts only once it has shown the symptom
in new processes; if it does not, the reduction goes on there from the last step that does.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial

from actors.crash.ingredients import ingredients_of
from actors.crash.reducer import Reducer
from messages.records import (
    BUG_KINDS,
    HANG,
    INVALID,
    OK,
    SLOWDOWN,
    UNSTABLE,
    Environment,
    Laboratory,
    Sample,
    Setup,
    Suspect,
    Symptom,
    Target,
    Trace,
    Verdict,
)

JIT_ONLY = {"PYTHON_JIT": "1"}
CONFIRMING_RUNS = 6
REDUCTION_SECONDS = 45.0
STEPS_RETRIED = 5
SLOWDOWN_WARMUPS = 40  # loops long enough that compiling and starting up no longer count
INTERRUPTION = "import signal, sys; signal.signal(14, lambda *_: sys.exit()); signal.setitimer(0, {})\n"
HOT_LOOP = re.compile(r"(in (?:\w+\()?range\(|while \w+ < )[^:()]*WARMUP[^:()]*")


def triage(lab: Laboratory, fuzzing: Setup, suspect: Suspect, others: Sequence[Target]) -> Sample | str:
    """A sample, or the reason why the suspect is none."""
    forked = fuzzing._replace(
        environment=suspect.environment, seconds=fuzzing.seconds + 3 * suspect.program.seconds
    )
    original = suspect.program.source
    if suspect.symptom.kind == SLOWDOWN:
        forked = forked._replace(
            warmup=forked.warmup * SLOWDOWN_WARMUPS, seconds=forked.seconds * SLOWDOWN_WARMUPS
        )
    elif suspect.primed or _shows_primed(lab, forked, suspect):
        forked = forked.primed()
    verdict = lab.judge(forked, original, 3)
    if not verdict.symptom and suspect.history and verdict.verdict == OK:
        original = _with_history(lab, forked, suspect) or original
        verdict = lab.judge(forked._replace(seconds=forked.seconds * 4), original, 2)
    if not (symptom := verdict.symptom):
        return UNSTABLE if verdict.verdict == UNSTABLE else "not reproduced"
    assert verdict.expected
    forked = forked._replace(
        seconds=min(forked.seconds * 4, max(fuzzing.seconds, 4 * verdict.expected.seconds))
    )
    reducer = Reducer(original, partial(lab.first_showing, forked, symptom), _within(lab, REDUCTION_SECONDS))
    reducer.reduce()
    if not (settled := _settle(lab, _plain_setups(forked, symptom), symptom, reducer.steps)):
        return "only in a fork"
    setup, reproducer, verdict = settled
    assert verdict.symptom
    unoptimized = setup._replace(environment={**setup.environment, "PYTHON_UOPS_OPTIMIZE": "0"})
    return Sample(
        symptom=verdict.symptom,
        reproducer=reproducer,
        original=original,
        environment=setup.environment,
        warmup=setup.warmup,
        verdict=verdict,
        traces=traces_before_failure(lab, setup, reproducer),
        ingredients=sorted(ingredients_of(reducer.best)),
        needs_optimizer=lab.first_showing(unoptimized, symptom, [reproducer]) is None,
        versions={setup.target.label: True} | locate(lab, setup, symptom, reproducer, others),
        target=setup.target,
        program=suspect.program._replace(source=""),
    )


def _shows_primed(lab: Laboratory, setup: Setup, suspect: Suspect) -> bool:
    primed = setup.primed()
    return primed.is_primed and lab.first_showing(primed, suspect.symptom, [suspect.program.source]) == 0


def _within(lab: Laboratory, seconds: float) -> Callable[[], bool]:
    deadline = lab.clock() + seconds
    return lambda: lab.clock() < deadline


def _with_history(lab: Laboratory, setup: Setup, suspect: Suspect) -> str | None:
    """One script of the suspect and the earlier programs that it needs, if that shows the symptom."""

    def shows(history: Sequence[str]) -> bool:
        return (
            lab.first_showing(setup._replace(history=history), suspect.symptom, [suspect.program.source]) == 0
        )

    history = list(suspect.history)
    if not shows(history):
        return None
    size = len(history) // 2
    while size:
        for end in range(len(history), 0, -size):
            if shows(rest := history[: max(end - size, 0)] + history[end:]):
                history = rest
        size //= 2
    apart = [f"exec({each!r}, dict(globals()))\n" for each in history]
    scripts = ["".join([*opening, suspect.program.source]) for opening in (history, apart)]
    hit = lab.first_showing(
        setup._replace(seconds=setup.seconds * (1 + len(history))), suspect.symptom, scripts
    )
    return None if hit is None else scripts[hit]


def _plain_setups(forked: Setup, symptom: Symptom) -> list[Setup]:
    """Ways to run a script in a new process, the plainest first."""
    target = forked.target
    scale = max(forked.warmup // target.fast_warmup, 1)
    seconds = min(2 + forked.seconds * target.warmup / target.fast_warmup, 20)
    hashing, allocator = {"PYTHONHASHSEED": "0"}, {"PYTHONMALLOC": "debug"}
    extras: list[Environment] = [
        {},
        allocator,
        target.fast_environment,
        {**target.fast_environment, **allocator},
        hashing,
    ]
    environments = [*(JIT_ONLY | dict(extra) for extra in extras), dict(forked.environment)]
    unique = {tuple(sorted(each.items())): each for each in environments}.values()
    plain = forked._replace(forked=False, seconds=seconds, timing=symptom.kind == SLOWDOWN)
    return [plain._replace(environment=each, warmup=warmup_under(target, each) * scale) for each in unique]


def warmup_under(target: Target, environment: Environment) -> int:
    is_fast = target.fast_environment and target.fast_environment.items() <= environment.items()
    return target.fast_warmup if is_fast else target.warmup


def _settle(
    lab: Laboratory, setups: Sequence[Setup], symptom: Symptom, steps: Sequence[str]
) -> tuple[Setup, str, Verdict] | None:
    """The plainest setup in which a step shows the symptom every time; failing that, most of the time."""
    earlier = steps[-2 :: -max(len(steps) // STEPS_RETRIED, 1)] if len(steps) > 1 else []
    fallback = None
    for position, setup in enumerate(setups):
        candidates = [steps[-1], *earlier] if position in (0, len(setups) - 1) else [steps[-1]]
        if (hit := lab.first_showing(setup, symptom, candidates)) is None:
            continue
        reducer = Reducer(
            candidates[hit], partial(lab.first_showing, setup, symptom), _within(lab, REDUCTION_SECONDS / 2)
        )
        rough = reducer.reduce() if hit else reducer.best
        for reproducer in dict.fromkeys([reducer.polish(), rough]):
            verdict = lab.judge(setup, reproducer, CONFIRMING_RUNS)
            if verdict.verdict == symptom.kind and verdict.shown == verdict.runs:
                return setup, reproducer, verdict
            if verdict.verdict == symptom.kind and verdict.shown * 2 >= verdict.runs:
                fallback = fallback or (setup, reproducer, verdict)
    return fallback


def traces_before_failure(lab: Laboratory, setup: Setup, program: str) -> Sequence[Trace]:
    """A crash or an invalidation takes the traces with it, so the program is cut short until some survive."""
    shortened = (HOT_LOOP.sub(rf"\1WARMUP + {extra}", program) for extra in (4, 1, 0))
    interrupted = (INTERRUPTION.format(0.1 / 2**halvings) + program for halvings in range(13))
    quick = setup._replace(seconds=min(setup.seconds, 0.5))
    return next(filter(None, (lab.traces(quick, each) for each in (program, *shortened, *interrupted))), [])


def is_affected(lab: Laboratory, setup: Setup, kind: str, program: str) -> bool | None:
    """None if the program cannot tell: it does not compile there, say."""
    verdict = lab.judge(setup._replace(timing=kind == SLOWDOWN), program, 1 if kind == HANG else 2)
    return None if verdict.verdict in (INVALID, UNSTABLE) else verdict.verdict in BUG_KINDS


def on_target(setup: Setup, target: Target) -> Setup:
    scale = max(setup.warmup // warmup_under(setup.target, setup.environment), 1)
    return setup._replace(target=target, warmup=warmup_under(target, setup.environment) * scale)


def locate(
    lab: Laboratory, setup: Setup, symptom: Symptom, program: str, others: Sequence[Target]
) -> dict[str, bool]:
    elsewhere = (target for target in others if target.label != setup.target.label)
    answers = {
        target.label: is_affected(lab, on_target(setup, target), symptom.kind, program)
        for target in elsewhere
    }
    return {version: answer for version, answer in answers.items() if answer is not None}


def reduce_script(
    lab: Laboratory, setup: Setup, script: str, seconds: float, save: Callable[[str], None]
) -> Verdict:
    """Reduce a user's script. Only what has shown the symptom in a new process is saved."""
    verdict = lab.judge(setup, script, 3)
    if not (symptom := verdict.symptom) or not verdict.expected:
        return verdict
    plain = setup._replace(seconds=1 + 3 * verdict.expected.seconds)
    forked = plain._replace(forked=True)
    filtering = lab.first_showing(forked, symptom, [script]) == 0

    def first_showing(candidates: Sequence[str]) -> int | None:
        start = 0
        while (hit := lab.first_showing(forked, symptom, candidates[start:]) if filtering else 0) is not None:
            if start + hit >= len(candidates):
                break
            if lab.first_showing(plain, symptom, [candidates[start + hit]]) == 0:
                return start + hit
            start += hit + 1
        return None

    save(script)
    reducer = Reducer(script, first_showing, _within(lab, seconds), save)
    reducer.reduce()
    reducer.polish()
    for step in reversed(reducer.steps):  # the last steps may have slipped to what is no bug
        if (verdict := lab.judge(plain, step, 3)).symptom:
            save(step)
            break
    return verdict
