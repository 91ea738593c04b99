"""Refusing flags that the method cannot honour, or that contradict each other."""

from collections.abc import Collection
from pathlib import Path

from rerx_rules.cli.extract.options import flag_for
from rerx_rules.language.errors import RerxError


def require_flags(method: str, given: Collection[str], band: tuple[float, float] | None, stages: Path | None) -> None:
    """`given` names the settings that flags have set."""
    from rerx_rules.extraction.methods.registry import METHODS, REGRESSION, methods_with

    needs = {} if band is None else {"refer_band": list(METHODS)}
    needs |= {name: methods_with(name) for name in given}
    if stages is not None:
        needs["save_stages"] = methods_with("n_stages")
    for name, able in needs.items():
        if method in able:
            continue
        if method == REGRESSION:
            raise RerxError(f"{flag_for(name)} needs a target of classes, and this one is read as a number; see --task")
        raise RerxError(f"{flag_for(name)} needs --method {' or '.join(able)}")
    if band is not None:
        _require_refer_band(band, given)


def require_plot(method: str, path: Path) -> None:
    from rerx_rules.extraction.methods.registry import ESTIMATORS
    from rerx_rules.extraction.plots.figures import plot_format

    if not ESTIMATORS[method].has_plot:
        raise RerxError(f"--plot has nothing to draw for --method {method}")
    plot_format(path)


def _require_refer_band(band: tuple[float, float], given: Collection[str]) -> None:
    from rerx_rules.analysis.cutoffs.moving import require_band

    require_band(*band)
    if "adverse" not in given:
        raise RerxError("--refer-band needs --adverse, the class whose probability it bounds")
    if "approval_rate" in given:
        raise RerxError("--refer-band and --approval-rate both set the cut-off; give one of them")
