"""`mutate`."""

from pathlib import Path
from typing import Annotated

import typer

from commands.options import ConfigOption, JsonOption, TargetOption, UnconfinedOption
from commands.output import print_json, print_table
from supervisor.errors import BadInput


def command(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="The parent.")] = None,
    strategy: Annotated[
        str | None, typer.Option(metavar="NAME", help="[default: havoc; with --donor, splicing]")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same children.")] = 1,
    count: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="How many children.")] = 1,
    donor: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The second parent, for splicing.")
    ] = None,
    target: TargetOption = None,
    allow_unconfined: UnconfinedOption = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print children of a script. Without one, list the strategies, mutations and generators."""
    from commands.jobs.mutate import catalogue, children_of

    if not (file or strategy or donor):
        rows = catalogue()
        if as_json:
            print_json([dict(zip(("kind", "name", "description"), row, strict=True)) for row in rows])
        else:
            print_table(("kind", "name", "description"), rows)
        return
    if not file and strategy != "generate":
        raise BadInput("name the script to mutate; only the strategy `generate` needs none")
    strategy = strategy or ("splicing" if donor else "havoc")
    if donor and strategy != "splicing":
        raise BadInput("only the strategy `splicing` takes a donor")
    parents = [path for path in (file, donor) if path]
    children = children_of(parents, strategy, seed, count, target, config, allow_unconfined=allow_unconfined)
    if as_json:
        print_json([{"source": child.source, "recipe": child.recipe._asdict()} for child in children])
    for child in () if as_json else children:
        print(f"# {', '.join(child.credited)}\n{child.source}")
