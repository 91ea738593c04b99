"""Rule files that stand exactly at a limit of depth, where a reader that recurses is most likely to fail."""

from rerx_rules.language.limits import MAX_NESTING

LONG_CHAIN = 1200
"""Definitions have no limit of depth, so this is past Python's own."""
HEADER = 'rerx 1 input x: number input b: boolean outcomes "yes", "no" adverse "no" invalid "no"\n'


def nested(pattern, innermost, depth):
    before, after = pattern.split("@")
    return "".join(before.replace("N", str(level)) for level in range(depth)) + innermost + after * depth


def deciding(condition, definitions=""):
    return f'{HEADER}{definitions}\nrule r: if {condition} then "no" otherwise "yes"'


def chain(pattern, first, length):
    """Definitions `d1` to `d<length>`, each made from the one before."""
    later = (f"let d{level + 1} = {pattern.replace('@', f'd{level}')}" for level in range(1, length))
    return "\n".join([f"let d1 = {first}", *later])


_DEEP_LOGIC = nested("x > N and (x < -N or (@))", "b", MAX_NESTING // 2 - 1)
_LAST = f"d{LONG_CHAIN}"
AT_THE_LIMITS = {
    "negations": deciding(nested("not @", "b", MAX_NESTING)),
    "logic": deciding(f"not ({_DEEP_LOGIC})"),
    "counts": deciding(nested("at least 1 of (b, @)", "b", MAX_NESTING)),
    "sums": deciding(nested("1 + (@)", "x", MAX_NESTING - 1) + " > 200"),
    "fills": deciding(nested("fill(@, 0)", "x", MAX_NESTING - 1) + " > 1"),
    "equalities": deciding(nested("b = (@)", "b", MAX_NESTING)),
    "blocks": HEADER + nested("rule bN: if x > 1 then { @ }", f'rule r: if {_DEEP_LOGIC} then "no"', MAX_NESTING),
    "doubling numbers": deciding(f"{_LAST} > 200", chain("(@ + @) / 2", "x", LONG_CHAIN)),
    "doubling conditions": deciding(_LAST, chain("@ and b or @", "x > 1", LONG_CHAIN)),
    "deep definitions": deciding("d12", chain(nested("not @", "@", MAX_NESTING), "x > 1", 12)),
}
