"""`outcomes` go best first. Whatever says better or worse relies on that, so a reversed list is flagged."""

from rerx_rules.language import nodes as n
from rerx_rules.language.words import format_value


def doubt_about_order(policy: n.Policy) -> str | None:
    outcomes = policy.outcomes or ()
    favourable = [outcome for outcome in outcomes if outcome not in policy.adverse]
    if not favourable or favourable[0] == outcomes[0]:
        return None
    worse, better = format_value(outcomes[0]), format_value(favourable[0])
    return f"`outcomes` go best first, but the adverse {worse} stands before {better}, so it counts as the better"
