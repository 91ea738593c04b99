"""A report as sections of plain text, tables and plots, which HTML and Markdown only lay out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from rerx_rules.auditing.report.plots import Plot


@dataclass(frozen=True)
class Bar:
    """A value drawn on a scale from 0 to `top`: as a bar, or as a dot if it has an interval. `mark` is a guide line."""

    value: float
    top: float = 1
    interval: tuple[float, float] | None = None
    mark: float | None = None
    muted: bool = False

    def at(self, value: float) -> str:
        """The place on the scale, as a share of the width."""
        return f"{min(value / self.top, 1) if self.top else 0:.1%}"


@dataclass(frozen=True)
class Rich:
    """A cell with more than text. `detail` is set small beneath it, and `tone` is "good" or a severity."""

    text: str
    detail: str | None = None
    tone: str | None = None
    bar: Bar | None = None


Cell: TypeAlias = str | Rich


@dataclass(frozen=True)
class Table:
    """The first `text_columns` are set left, and the rest are figures. A `small` table can stand beside another."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1
    title: str | None = None
    small: bool = False

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[Cell]], text_columns: int = 1, title: str | None = None) -> "Table":
        return cls(list(columns), list(zip(*columns.values(), strict=True)), text_columns, title)

    def cells(self) -> list[list[Rich]]:
        return [[Rich(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows]


class Fact(NamedTuple):
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Facts:
    facts: Sequence[Fact]


@dataclass(frozen=True)
class Text:
    """It never starts with a user's words, which Markdown could take for a list. An `aside` explains a method."""

    text: str
    aside: bool = False


@dataclass(frozen=True)
class Listing:
    text: str


@dataclass(frozen=True)
class Plots:
    plots: Sequence[Plot]


Block: TypeAlias = Table | Facts | Text | Listing | Plots


@dataclass(frozen=True)
class Section:
    """`basis` says whether its claims are proved or measured."""

    key: str
    title: str
    basis: str | None
    blocks: Sequence[Block]
