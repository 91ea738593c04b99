"""Deciding one record, by running the rendered Python."""

from collections.abc import Callable, Mapping
from typing import Any

from rerx_rules.language import nodes as n
from rerx_rules.render.python import to_python


def compile_policy(policy: n.Policy) -> Callable[[Mapping[str, Any]], Any]:
    """The rendered module's `decide`. The renderer writes a file's names and text only as literals and comments."""
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile(to_python(policy), "<policy>", "exec"), namespace)
    decide: Callable[[Mapping[str, Any]], Any] = namespace["decide"]
    return decide
