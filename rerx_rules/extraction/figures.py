"""Saving a plot."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rerx_rules.language.errors import RerxError
from rerx_rules.language.extras import require_extra
from rerx_rules.language.files import replacing


@contextmanager
def saved_figure(path: str | os.PathLike[str], inches: tuple[float, float]) -> Iterator[Any]:
    """A figure to draw on, saved at the end in the format that the path's ending names."""
    require_extra("plots", "plotting", "matplotlib")
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # A column name with dollar signs in it is not mathematics.
    with rc_context({"text.parse_math": False}), replacing(path) as draft:
        figure = Figure(inches, layout="constrained")
        yield figure
        try:
            figure.savefig(draft, format=draft.suffix[1:] or "png", dpi=130)
        except ValueError as error:
            raise RerxError(f"cannot save the plot as {path}: {error}") from None
