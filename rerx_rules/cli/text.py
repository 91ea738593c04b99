"""Reports laid out for a terminal."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from rerx_rules.cli.common import printable


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.4g}"


def text_table(rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """Aligned columns that never wrap: the first `text_columns` to the left, and the rest to the right."""
    cells = [[printable(cell).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - cell_len(cell))
        return cell + padding if column < text_columns else padding + cell

    return "".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() + "\n" for row in cells)
