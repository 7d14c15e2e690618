"""Whether a change makes a benchmark measurably faster."""

import re
from statistics import geometric_mean, median

from actors.planner.project import Project
from actors.planner.source import Refused
from actors.planner.toolchain import excerpt
from messages.project import CommandResult

ROUNDS = 5  # every new run must beat every old one: by chance, 1 in 252
LEAST_GAIN = 0.03
UNITS = {"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0}
# These harnesses run for a fixed time, so only their own figures tell: libtest, criterion, timeit, pyperf.
FIGURE = re.compile(
    r"(?:bench: +|time: +\[[\d.]+ \w+ |best of \d+: |Mean \+- std dev: )"
    r"([\d,]*\.?\d+) (ps|ns|us|µs|ms|s)(?:ec)?\b"
)


def cost(result: CommandResult) -> float:
    figures = FIGURE.findall(result.stdout.decode(errors="replace"))
    seconds = [float(number.replace(",", "")) * UNITS[unit] for number, unit in figures]
    return geometric_mean(filter(None, seconds)) if any(seconds) else result.seconds


async def time_once(project: Project, command: str, files: dict[str, bytes]) -> float:
    await project.stage(files)
    for build in filter(None, (toolchain.commands.build for toolchain in project.toolchains)):
        await project.run_code(build)
    result = await project.run_code(command)
    if result.status == 0 and b"Compiling " in result.stderr and cost(result) == result.seconds:
        result = await project.run_code(command)  # that one timed the compiler
    if result.status != 0:
        raise Refused(f"the benchmark fails (`{command}`):\n{excerpt(result)}")
    return cost(result)


async def require_faster(project: Project, command: str, files: dict[str, bytes]) -> str:
    old: list[float] = []
    new: list[float] = []
    for turn in range(ROUNDS):
        sides = [(old, {}), (new, files)]
        for costs, version in sides[::-1] if turn % 2 else sides:  # so that drift favours neither
            costs.append(await time_once(project, command, version))
        if max(new) >= min(old):
            break
    figures = f"{median(old):.3g} s before and {median(new):.3g} s after"
    if max(new) >= min(old) or median(new) > median(old) * (1 - LEAST_GAIN):
        raise Refused(f"the benchmark is not measurably faster: {figures}")
    return f"`{command}` takes {figures} (medians of {ROUNDS} interleaved runs)"
