"""Learn, review, deploy and audit decision rules."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rerx_rules.engine.decide import decide as decide
    from rerx_rules.engine.probabilities import probabilities as probabilities
    from rerx_rules.language.errors import DataError as DataError
    from rerx_rules.language.errors import InvalidRowError as InvalidRowError
    from rerx_rules.language.errors import InvalidRowsWarning as InvalidRowsWarning
    from rerx_rules.language.errors import RenderError as RenderError
    from rerx_rules.language.errors import RerxError as RerxError
    from rerx_rules.language.errors import RuleFileError as RuleFileError
    from rerx_rules.language.files import dump as dump
    from rerx_rules.language.files import dumps as dumps
    from rerx_rules.language.files import load as load
    from rerx_rules.language.files import loads as loads
    from rerx_rules.language.formatter import policy_hash as policy_hash
    from rerx_rules.language.nodes import Policy as Policy
    from rerx_rules.language.size import count_conditions as count_conditions
    from rerx_rules.language.size import count_rules as count_rules

# Each name is imported on first use, so that formatting a file never loads pandas.
_EXPORTS = {
    "engine.decide": ["decide"],
    "engine.probabilities": ["probabilities"],
    "language.errors": [
        "DataError",
        "InvalidRowError",
        "InvalidRowsWarning",
        "RenderError",
        "RerxError",
        "RuleFileError",
    ],
    "language.files": ["dump", "dumps", "load", "loads"],
    "language.formatter": ["policy_hash"],
    "language.nodes": ["Policy"],
    "language.size": ["count_conditions", "count_rules"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return list(__all__)
