"""Libraries that only some users need, and so are installed as extras."""

from importlib.util import find_spec

from rerx_rules.language.errors import RerxError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Stops with the install command unless every module is there."""
    for module in modules:
        if find_spec(module) is None:
            raise RerxError(f'{purpose} needs {module}; in your clone of rerx-rules, run: pip install ".[{extra}]"')
