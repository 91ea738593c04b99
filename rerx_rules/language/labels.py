"""Class labels as a rule file writes them."""

from numbers import Integral, Real

from rerx_rules.language.words import format_value


def class_text(label: object) -> str:
    """`1`, `1.0` and `"1"` are all the class `"1"`; `True` is `"true"`."""
    if isinstance(label, Real) and not isinstance(label, Integral):
        return format_value(float(label))
    plain = label.item() if hasattr(label, "item") else label
    return format_value(plain) if isinstance(plain, bool) else str(label)
