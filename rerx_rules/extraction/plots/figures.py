"""Saving a plot."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rerx_rules.language.errors import RerxError
from rerx_rules.language.extras import require_extra
from rerx_rules.language.files import replacing


def plot_format(path: str | os.PathLike[str]) -> str:
    """The format that the path's ending names. It stops if such a plot cannot be made."""
    require_extra("plots", "plotting", "matplotlib")
    ending = Path(path).suffix[1:].lower() or "png"
    if ending not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise RerxError(f"cannot save the plot as {path}: its name must end in .png, .svg, .pdf or .jpg")
    return ending


@contextmanager
def saved_figure(path: str | os.PathLike[str], inches: tuple[float, float]) -> Iterator[Any]:
    """A figure to draw on, saved at the end in the format that the path's ending names."""
    file_format = plot_format(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # A column name with dollar signs in it is not mathematics.
    with rc_context({"text.parse_math": False}), replacing(path) as draft:
        figure = Figure(inches, layout="constrained")
        yield figure
        figure.savefig(draft, format=file_format, dpi=130)
