"""Results go to standard output; progress and complaints go to standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click


def printable(text: str) -> str:
    """A file's name may hold line breaks, terminal escapes or bytes that are not text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def say(line: str = "") -> None:
    click.echo(printable(line))


def complain(line: str) -> None:
    click.echo(f"error: {printable(line)}", err=True)


def print_json(result: object) -> None:
    click.echo(json.dumps(result, default=str, allow_nan=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *values in cells:
        say("  ".join([name.ljust(first), *map(str.rjust, values, others)]))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress_bar(unit: str = "files") -> Iterator[Callable[[float, int], None]]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar}| {n:.1f} of {total} {unit}, {remaining} left"
    with tqdm(total=1, unit=unit, bar_format=layout, leave=False) as bar:

        def show(done: float, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show
