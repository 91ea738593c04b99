"""Reasons in plain words, for rules and score lines that have no `because`."""

from rerx_rules.language import nodes as n
from rerx_rules.language.build import negation
from rerx_rules.language.rewrite import bottom_up
from rerx_rules.language.walk import descendants, names_in
from rerx_rules.language.words import format_number
from rerx_rules.render.wording import Wording

NO_APPROVAL = "No rule approved this case"
_LONGEST_SPELLED_OUT = 12


class ReasonWording(Wording):
    """An applicant knows the inputs but not the policy's definitions, so short ones are spelled out."""

    def __init__(self, policy: n.Policy) -> None:
        super().__init__(policy)
        self._may_lack = {item.name for item in policy.inputs if item.optional or item.special}
        self._coded = {item.name for item in policy.inputs if item.special}
        self._spelled: dict[str, n.Expression] = {}
        self._spell_out = bottom_up(lambda e: self._spelled.get(e.name, e) if isinstance(e, n.Name) else e)
        for definition in policy.definitions:
            if isinstance(definition, n.Let):
                value = self._spell_out(definition.value)
                if len(list(descendants(value))) <= _LONGEST_SPELLED_OUT:
                    self._spelled[definition.name] = value
                else:
                    self._may_lack.add(definition.name)

    def name(self, name: str) -> str:
        return self._labels.get(name, name)

    def value(self, value: n.Value) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return f'"{value}"' if isinstance(value, str) else format_number(value)

    def met(self, condition: n.Expression) -> str:
        return self.condition(self._spell_out(condition))

    def failed(self, condition: n.Expression) -> str:
        return self.condition(negation(self._spell_out(condition)))

    def unknown(self, condition: n.Expression) -> str | None:
        """Why a condition is neither true nor false, or nothing if it is always one of them."""
        spelled = self._spell_out(condition)
        divides = any(isinstance(part, n.Arithmetic) and "/" in part.operators for part in descendants(spelled))
        lacking = self._may_lack & set(names_in(spelled))
        if isinstance(spelled, n.IsMissing | n.Count) or not (divides or lacking):
            return None
        if divides or len(lacking) > 1:
            return f"It is not known whether {self.condition(spelled)}"
        (name,) = lacking
        return f"{self.name(name)} {'has no ordinary value' if name in self._coded else 'is not known'}"

    def invalid(self, item: n.Input) -> str:
        return f"{self.name(item.name)} is {'' if item.optional else 'missing or '}not valid"
