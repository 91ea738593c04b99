"""The formulas of a plan, in SQL. Unknown and missing are both NULL, so SQL's own logic is the language's."""

from collections.abc import Iterable
from typing import assert_never

from rerx_rules.language import nodes as n
from rerx_rules.render.dialects import Dialect
from rerx_rules.render.plan import COUNT_COMPARATORS, Formula, Quantity, Tally


class SqlPrinter:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    def formula(self, formula: Formula) -> str:
        match formula:
            case Quantity(source, special):
                return f"CASE WHEN {source.name} NOT IN {self._list(special)} THEN {source.name} END"
            case Tally(start, lines):
                return "\n  ".join([self.expression(start), *map(self._score_line, lines)])
            case _:
                return self.expression(formula)

    def expression(self, node: n.Expression) -> str:
        match node:
            case n.Number():
                return self.dialect.double(node.value)
            case n.Text() | n.Boolean():
                return self.literal(node.value)
            case n.Name():
                return node.name
            case n.Negate():
                # The parentheses also keep two minus signs from starting a comment.
                operand = self.expression(node.operand)
                return f"-{operand}" if isinstance(node.operand, n.Name) else f"-({operand})"
            case n.Arithmetic():
                return self.dialect.without_nan(self._arithmetic(node))
            case n.Fill():
                return f"COALESCE({self.expression(node.operand)}, {self.dialect.double(node.fallback)})"
            case n.Compare():
                return f"{self._compared(node.left)} {node.operator.replace('!=', '<>')} {self._compared(node.right)}"
            case n.In():
                return f"{self.expression(node.operand)} {'NOT IN' if node.negated else 'IN'} {self._list(node.values)}"
            case n.IsMissing():
                return f"{self.expression(node.operand)} {'IS NOT NULL' if node.negated else 'IS NULL'}"
            case n.Not():
                operand = self.expression(node.operand)
                return f"NOT {operand}" if isinstance(node.operand, n.Name) else f"NOT ({operand})"
            case n.And() | n.Or():
                return (" AND " if isinstance(node, n.And) else " OR ").join(map(self._joined, node.operands))
            case n.Count():
                total = " + ".join(f"CASE WHEN {self.expression(part)} THEN 1 ELSE 0 END" for part in node.operands)
                return f"{total} {COUNT_COMPARATORS[node.quantifier]} {node.count}"
            case _:
                assert_never(node)

    def literal(self, value: n.Value) -> str:
        """A constant to set beside a double, where a small whole number needs no type of its own."""
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, str):
            return self.dialect.text(value)
        return str(int(value)) if abs(value) < 2**31 and value == int(value) else self.dialect.double(value)

    def in_domain(self, item: n.Input, name: str) -> str:
        """True where `name`, the input as the dialect reads it, is present and valid."""
        tests = []
        if item.allowed is not None:
            tests.append(f"{name} IN {self._list(item.allowed)}")
        elif item.kind == "number" and (item.low is None or item.high is None):
            tests.append(self.dialect.is_finite(name))
        bounds = ((">=", item.low), ("<=", item.high))
        tests += [f"{name} {operator} {self.literal(bound)}" for operator, bound in bounds if bound is not None]
        if item.type == "integer":
            tests.append(f"{name} = ROUND({name})")
        ordinary = " AND ".join(tests) or f"{name} IS NOT NULL"
        return f"{name} IN {self._list(item.special)} OR {ordinary}" if item.special else ordinary

    def _list(self, values: Iterable[n.Value]) -> str:
        return f"({', '.join(map(self.literal, values))})"

    def _score_line(self, line: n.ScoreLine) -> str:
        sign = "+" if line.action == "add" else "-"
        return f"{sign} CASE WHEN {self.expression(line.condition)} THEN {self.literal(line.points)} ELSE 0 END"

    def _compared(self, node: n.Expression) -> str:
        return self.literal(node.value) if isinstance(node, n.Number) else self.expression(node)

    def _joined(self, node: n.Expression) -> str:
        return f"({self.expression(node)})" if isinstance(node, n.And | n.Or) else self.expression(node)

    def _arithmetic(self, node: n.Arithmetic) -> str:
        """NaN carries through arithmetic, so only the whole of it needs a guard."""
        words = [self._term(node.operands[0], in_sum=node.is_sum)]
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            term = self._term(operand, in_sum=node.is_sum)
            may_be_zero = not isinstance(operand, n.Number) or operand.value == 0
            words += [operator, f"NULLIF({term}, 0)" if operator == "/" and may_be_zero else term]
        return " ".join(words)

    def _term(self, node: n.Expression, *, in_sum: bool) -> str:
        if not isinstance(node, n.Arithmetic):
            return self.expression(node)
        return self._arithmetic(node) if in_sum and not node.is_sum else f"({self._arithmetic(node)})"
