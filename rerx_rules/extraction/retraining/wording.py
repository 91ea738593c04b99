"""What becomes of a person's words when the line that they explain is reversed."""

from dataclasses import replace
from typing import TypeVar

from rerx_rules.language import nodes as n
from rerx_rules.language.words import format_value

Explained = TypeVar("Explained", n.ScoreLine, n.Verdict)


def without_reason(item: Explained) -> Explained:
    """The reason would now mislead an applicant, so it is left as a comment for a person to rewrite."""
    if item.because is None:
        return item
    comment = n.Comment(f" Reversed by retraining. The reason was {format_value(item.because)}.")
    return replace(item, because=None, comments=(*item.comments, comment))
