"""Results go to stdout and progress to stderr. Text from users and programs is never read as markup."""

import sys
from collections.abc import Iterable, Sequence


def print_json(value: object) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(value, enc_hook=str) + b"\n")
    sys.stdout.flush()


def print_result(value: object, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        print(printable(sentence))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table on a terminal; tab-separated lines in a pipe, where nothing may be wrapped or cut."""
    cells = ([printable("" if cell is None else str(cell)) for cell in row] for row in rows)
    if not sys.stdout.isatty():
        sys.stdout.writelines("\t".join(row) + "\n" for row in (list(columns), *cells))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in columns), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in cells:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)


def printable(text: str) -> str:
    """The text on one line, with control characters spelt out so that it cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
