"""Progress through a long table, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rerx_rules.cli.common import note

_TERMINAL_SECONDS = 1
_LOG_SECONDS = 10


@contextmanager
def counting_rows(verb: str, *, beside_results: bool = False) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each further number of rows. A terminal gets one line that is rewritten."""
    in_place = sys.stderr.isatty() and not (beside_results and sys.stdout.isatty())
    start = shown = monotonic()
    rows = width = 0

    def advance(more: int) -> None:
        nonlocal rows, shown, width
        rows, now = rows + more, monotonic()
        if now - shown < (_TERMINAL_SECONDS if in_place else _LOG_SECONDS):
            return
        shown, line = now, f"{verb} {rows:,} rows in {now - start:,.0f} s"
        if in_place:
            width = len(line)
            print(line, end="\r", file=sys.stderr, flush=True)
        else:
            note(line)

    try:
        yield advance
    finally:
        if width:
            print(" " * width, end="\r", file=sys.stderr, flush=True)
