"""`findings` and its subcommands."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from commands.options import ConfigOption, JsonOption, TargetOption, UnconfinedOption, WorkdirOption
from commands.output import print_json, print_result, print_table, printable
from supervisor.errors import BadInput

app = typer.Typer(rich_markup_mode=None)

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="A finding's id, or the start of one.")]


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    workdir: WorkdirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List, show, mark and locate the bugs that were found."""
    context.obj = {**(context.obj or {}), "workdir": workdir, "config": config, "as_json": as_json}
    if context.invoked_subcommand is None:
        list_findings(workdir, config, as_json)


@app.command("list")
def list_findings(
    workdir: WorkdirOption = None, config: ConfigOption = None, as_json: JsonOption = False
) -> None:
    """List the findings. This is what `findings` alone does."""
    from commands.jobs.workdir import open_findings, workdir_of

    with open_findings(workdir_of(workdir, config)) as store:
        findings = store.all()
    if as_json:
        print_json(findings)
    else:
        rows = [
            (each.id, each.kind, each.mark, " ".join(each.versions), each.hits, each.title)
            for each in findings
        ]
        print_table(("id", "kind", "mark", "affects", "hits", "title"), rows)


@app.command()
def show(
    finding: IdArgument,
    workdir: WorkdirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a finding's report, ready to paste into CPython's bug form."""
    from commands.jobs.workdir import open_findings, workdir_of

    with open_findings(workdir_of(workdir, config)) as store:
        known = store.get(finding)
        if as_json:
            print_json(known)
        else:
            print(*map(printable, store.files(known.id)["report.md"].decode().splitlines()), sep="\n")


@app.command()
def mark(
    finding: IdArgument,
    mark: Annotated[Literal["new", "reported", "fixed", "ignored"], typer.Argument(case_sensitive=False)],
    link: Annotated[str, typer.Option(metavar="URL", help="Where it was reported.")] = "",
    workdir: WorkdirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Mark a finding. The mark outlasts later runs."""
    from commands.jobs.workdir import open_findings, workdir_of
    from messages.fuzz import Mark

    with open_findings(workdir_of(workdir, config)) as store:
        known = store.get(finding)
        store.set_mark(Mark(known.id, mark, link or known.link))
        print_result(store.get(known.id), f"{known.id} is marked {mark}", as_json)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    workdir: WorkdirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the marks to a file, for another work directory or a CI job."""
    from commands.jobs.marks import export_marks
    from commands.jobs.workdir import workdir_of

    count = export_marks(workdir_of(workdir, config), file)
    print_result({"marks": count}, f"{count} marks written to {file}", as_json)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    workdir: WorkdirOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Read exported marks. They also apply to the same bugs when those are found later."""
    from commands.jobs.marks import import_marks
    from commands.jobs.workdir import workdir_of

    count = import_marks(workdir_of(workdir, config), file)
    print_result({"marks": count}, f"{count} marks read from {file}", as_json)


@app.command()
def recheck(
    target: TargetOption = None,
    workdir: WorkdirOption = None,
    allow_unconfined: UnconfinedOption = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say which findings are fixed in a target."""
    from commands.jobs import locate
    from commands.jobs.workdir import workdir_of

    rows = locate.recheck(workdir_of(workdir, config), target, config, allow_unconfined=allow_unconfined)
    if as_json:
        print_json(rows)
    else:
        print_table(("id", "target", "status", "title"), [list(row.values()) for row in rows])


@app.command()
def bisect(
    finding: Annotated[
        str, typer.Argument(metavar="ID|FILE", help="A finding, or any script that shows a bug.")
    ],
    workdir: WorkdirOption = None,
    allow_unconfined: UnconfinedOption = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name the first bad and the first fixed release, installing the releases that it takes."""
    from commands.jobs import locate
    from commands.jobs.workdir import workdir_of

    if finding.lower().endswith(".py") and not Path(finding).exists():
        raise BadInput(f"{finding}: no such file")
    history = locate.bisect(finding, workdir_of(workdir, config), config, allow_unconfined=allow_unconfined)
    if as_json:
        print_json(history._asdict())
        return
    words = {True: "affected", False: "clean", None: "cannot tell"}
    print_table(
        ("release", "result"), [(release, words[affected]) for release, affected in history.tried.items()]
    )
    print(f"first bad: {history.first_bad or 'none'}\nfirst fixed: {history.first_fixed or 'none'}")
