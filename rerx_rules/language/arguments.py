"""The check that the public functions share."""

from rerx_rules.language import nodes as n
from rerx_rules.language.errors import RerxError


def require_policy(*given: object) -> None:
    for each in given:
        if not isinstance(each, n.Policy):
            raise RerxError(
                f"a Policy is needed here, not {type(each).__name__}; "
                "get one from rx.load(path), rx.loads(text) or a fitted estimator's `policy_`"
            )
