"""What `integrate` and `simplify` report."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from rerx_rules.language import nodes as n


@dataclass(frozen=True)
class IntegrationNote:
    """Something that `integrate` or `simplify` did to `rule`, or found out about it, because of `others`."""

    code: str
    message: str
    rule: str | None = None
    others: tuple[str, ...] = ()
    dropped: bool = False
    witness: dict[str, n.Value | None] | None = None


Report: TypeAlias = Callable[[IntegrationNote], None]
