"""The columns of a result, which are the same in `run` and in every rendering."""

from collections import Counter
from collections.abc import Sequence

from rerx_rules.language import nodes as n
from rerx_rules.language.errors import RerxError, did_you_mean


def result_columns(policy: n.Policy, keep: Sequence[str] = (), show: Sequence[str] = ()) -> list[str]:
    """The kept columns, `outcome`, `rule`, then the scores and definitions shown."""
    for names in (keep, show):
        if isinstance(names, str):
            raise RerxError(f"`keep` and `show` take lists of names, as in [{names!r}]")
    defined = [definition.name for definition in policy.definitions]
    for name in show:
        if name not in defined:
            is_input = any(item.name == name for item in policy.inputs)
            hint = "; it is an input, so keep it instead" if is_input else did_you_mean(name, defined)
            raise RerxError(f"cannot show `{name}`: the policy has no score or definition of that name{hint}")
    columns = [*keep, "outcome", "rule", *show]
    for name, count in Counter(columns).items():
        if count > 1:
            raise RerxError(f"the result would have two columns named `{name}`; rename or leave out one of them")
    return columns
