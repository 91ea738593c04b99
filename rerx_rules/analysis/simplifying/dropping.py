"""Drops the rules that never fire, and those whose rows would end the same without them."""

from rerx_rules.analysis.simplifying.proofs import Fate, Proofs, with_seen_of
from rerx_rules.language import nodes as n
from rerx_rules.language.rewrite import rewrite_rules, without_rules


def without_needless_rules(policy: n.Policy, proofs: Proofs) -> n.Policy:
    return _Dropping(policy, proofs).result()


class _Dropping:
    """Works upwards: the rules above are still as written, and those below are already settled."""

    def __init__(self, policy: n.Policy, proofs: Proofs) -> None:
        self.proofs, self.symbolic = proofs, proofs.symbolic.variant(policy)
        self.arms = self.symbolic.arms
        self.verdicts = [arm.verdict for arm in self.arms]
        self.kept: list[int] = []

    def result(self) -> n.Policy:
        proofs, below, dropped = self.proofs, self.proofs.no_outcome, set()
        for index in reversed(range(len(self.arms))):
            if not proofs.has_time():
                break
            name = self.arms[index].name
            fate = proofs.fate(name, self.verdicts[index])
            if name not in proofs.tested and self._drops(index, fate, below):
                dropped.add(name)
            else:
                self.kept.append(index)
                below = proofs.choose(self.symbolic.matches[index], fate, below)
        verdicts = iter(self.verdicts)
        return without_rules(rewrite_rules(self.symbolic.policy, verdict=lambda _: next(verdicts)), dropped)

    def _drops(self, index: int, fate: Fate, below: Fate) -> bool:
        proofs, name = self.proofs, self.arms[index].name
        fires = self.symbolic.reached[index], self.symbolic.matches[index]
        if not proofs.impossible(*fires, proofs.ends_otherwise(fate, below)):
            return False
        if proofs.impossible(*fires):
            proofs.note("never-fires", f"dropped `{name}`: it never fires", name, dropped=True)
            return True
        if not proofs.may_merge(name):
            return False
        if not self.verdicts[index].seen:
            if is_redundant := proofs.impossible(*fires, below.is_closed):
                proofs.note("redundant", f"dropped `{name}`: its rows end the same without it", name, dropped=True)
            return is_redundant
        if (heir := self._heir(index)) is None:
            return False
        self.verdicts[heir] = with_seen_of(self.verdicts[heir], self.verdicts[index])
        other = self.arms[heir].name
        proofs.note("merged", f"merged `{name}` into `{other}`", name, other, dropped=True)
        return True

    def _heir(self, index: int) -> int | None:
        """The counted rule, if there is one, that would decide all the rows of this one."""
        impossible, symbolic = self.proofs.impossible, self.symbolic
        fires = symbolic.fires[index]
        for later in reversed(self.kept):
            if not impossible(fires, symbolic.matches[later]):
                return later if self.verdicts[later].seen and impossible(fires, symbolic.misses[later]) else None
        return None
