"""Keeping a command's other files away from its decision log, which a result written there would destroy."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rerx_rules.language.errors import RerxError


def keep_apart(log: Path, others: Mapping[str, Path | str | None]) -> None:
    """`others` has each path under the name by which the user gave it."""
    clashes = [name for name, path in others.items() if path is not None and _is_same(log, Path(path))]
    with suppress(OSError):
        if log.is_file() and os.path.samestat(log.stat(), os.fstat(sys.stdout.fileno())):
            clashes.append("standard output")
    if clashes:
        raise RerxError(f"{log} is both the log and {clashes[0]}; the log needs a file of its own")


def _is_same(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
