"""`corpus` and its subcommands."""

from pathlib import Path
from typing import Annotated

import typer

from commands.options import (
    ConfigOption,
    JsonOption,
    LogOption,
    TargetOption,
    UnconfinedOption,
    WorkdirOption,
)
from commands.output import print_json, print_result, print_table
from supervisor.errors import BadInput

app = typer.Typer(
    rich_markup_mode=None, no_args_is_help=True, help="Export, import, merge, prune and trace the corpus."
)

CorpusTarget = Annotated[
    str | None, typer.Option("--target", metavar="T", help="Whose corpus.  [default: the target fuzzed last]")
]


@app.command()
def export(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A folder.")],
    workdir: WorkdirOption = None,
    target: CorpusTarget = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write each program as a script that runs alone."""
    from commands.jobs.corpus_export import export_corpus
    from commands.jobs.workdir import workdir_of

    count = export_corpus(workdir_of(workdir, config), target, out)
    print_result({"programs": count, "folder": out}, f"{count:,} programs written to {out}", as_json)


@app.command("import")
def import_(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Scripts, or a lafleur work directory.")],
    workdir: WorkdirOption = None,
    target: TargetOption = None,
    allow_unconfined: UnconfinedOption = False,
    config: ConfigOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run scripts, and add those that reach the JIT."""
    from commands.jobs.corpus_import import import_scripts
    from commands.jobs.workdir import configured_job

    job = configured_job(config, workdir=workdir, target=target, allow_unconfined=allow_unconfined or None)
    admitted, redundant, unusable = import_scripts(folder, job, config, log)
    result = {
        "admitted": admitted,
        "redundant": redundant,
        "unusable": [{"path": path, "reason": why} for path, why in unusable.items()],
    }
    summary = f"{admitted:,} programs added; {redundant:,} added nothing; {len(unusable):,} could not be used"
    print_result(result, summary, as_json)


@app.command()
def merge(
    sources: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Other work directories.")],
    workdir: WorkdirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add other work directories' programs, findings and marks to this one."""
    from commands.jobs import corpus_merge
    from commands.jobs.workdir import workdir_of

    into = workdir_of(workdir, config)
    gained = corpus_merge.merge(sources, into)
    sentence = "{entries:,} programs, {features:,} features and {findings:,} findings".format(**gained)
    print_result({**gained}, f"{sentence} added to {into}", as_json)


@app.command()
def prune(
    apply: Annotated[
        bool, typer.Option("--apply", help="Really drop them. Without it, this is a dry run.")
    ] = False,
    workdir: WorkdirOption = None,
    target: CorpusTarget = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Drop the entries whose coverage smaller ones have too."""
    from commands.jobs.corpus import prune_corpus
    from commands.jobs.workdir import workdir_of

    total, needless = prune_corpus(workdir_of(workdir, config), target, apply=apply)
    outcome = "were dropped" if apply else "can go with no loss of coverage. Pass --apply to drop them"
    print_result(
        {"entries": total, "subsumed": needless, "applied": apply},
        f"{needless:,} of {total:,} entries {outcome}",
        as_json,
    )


@app.command()
def lineage(
    subject: Annotated[str, typer.Argument(metavar="ID", help="An entry's number, or a finding's id.")],
    dot: Annotated[bool, typer.Option("--dot", help="Print a Graphviz graph.")] = False,
    workdir: WorkdirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how an entry or a finding came to be, oldest ancestor first."""
    from commands.jobs.corpus import as_graphviz, lineage_of
    from commands.jobs.workdir import workdir_of

    if dot and as_json:
        raise BadInput("choose one of --dot and --json")
    steps = lineage_of(workdir_of(workdir, config), subject)
    if as_json:
        print_json([step._asdict() for step in steps])
    elif dot:
        print(as_graphviz(steps))
    else:
        rows = [
            (
                each.id,
                each.strategy,
                " ".join(each.steps),
                each.seed,
                each.donor,
                each.lines,
                each.new_features,
            )
            for each in steps
        ]
        print_table(("entry", "strategy", "steps", "seed", "donor", "lines", "new features"), rows)
