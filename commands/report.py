"""`report`."""

from pathlib import Path
from typing import Annotated

import typer

from commands.options import ConfigOption, JsonOption
from commands.output import print_json, printable


def command(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR]...", help="Work directories.  [default: those of the config]"),
    ] = None,
    workdir: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="A work directory; may be repeated.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="[default: report.html in the first directory]"),
    ] = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write one self-contained HTML page about one or many work directories."""
    from commands.jobs.report import page_for
    from commands.jobs.status import configured_workdirs
    from commands.settings import load_config
    from supervisor.stores import write_atomically

    named = [*(folders or []), *(workdir or [])] or configured_workdirs(load_config(config))
    workdirs = list({each.resolve(): each for each in named}.values())
    page, output = page_for(workdirs), output or workdirs[0] / "report.html"
    if output.is_dir():
        output /= "report.html"
    write_atomically(output, page)
    if not output.is_file():  # such as /dev/stdout, which now holds the page
        return
    if as_json:
        print_json({"report": printable(str(output))})
    else:
        print(f"Wrote {printable(str(output))}")
