"""What the reader asks of a file format."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from rerx_rules.language import nodes as n
from rerx_rules.language.errors import DataError, did_you_mean

_NAMES_SHOWN = 12


class Field(Protocol):
    """Some rows of one column. Each method gives an array with a value for each row."""

    def declared(self, kind: n.Kind) -> Any:
        """A value of another kind stays as it is, for the engine to refuse."""

    def exact(self) -> Any: ...

    def inferred(self, note: Callable[[str], None]) -> Any: ...

    def quantities(self) -> Any: ...

    def categories(self) -> Any: ...

    def labels(self, note: Callable[[str], None] | None = None) -> Any:
        """A target's classes as text. `note` is told of classes that look alike."""


class Piece(NamedTuple):
    fields: dict[str, Field]
    rows: int


class Table(Protocol):
    """A file that is read once, by `chunks` or by `whole`. No rows give one chunk."""

    @property
    def names(self) -> list[str]: ...

    def locate(self, wanted: Iterable[str]) -> dict[str, str]:
        """The column for each wanted name."""

    def chunks(self, wanted: Sequence[str], numbers: Collection[str]) -> Iterator[Piece]:
        """`numbers` will be asked for only as declared numbers, which can save time."""

    def whole(self, wanted: Sequence[str]) -> Piece: ...


def locate(wanted: Iterable[str], names: Sequence[str], advice: str = "") -> dict[str, str]:
    """Spaces around a name do not count, unless they tell two columns apart."""
    stripped = {name.strip(): name for name in names}
    located = {name: name if name in names else stripped.get(name.strip(), name) for name in wanted}
    absent = [name for name, column in located.items() if column not in names]
    if not absent:
        return located
    hint = did_you_mean(absent[0], set(names) - set(located.values())) or f". The columns are {listed(names)}{advice}"
    others = f" (also absent: {listed(absent[1:])})" if absent[1:] else ""
    raise DataError(f"there is no column `{absent[0]}`{others}{hint}")


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:_NAMES_SHOWN])
    return shown if len(names) <= _NAMES_SHOWN else f"{shown} and {len(names) - _NAMES_SHOWN} more"
