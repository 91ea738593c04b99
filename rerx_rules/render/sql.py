"""A policy as one SELECT: read the inputs, compute the definitions layer by layer, match an arm, name the result."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rerx_rules.language import nodes as n
from rerx_rules.language.build import constant
from rerx_rules.language.columns import result_columns
from rerx_rules.language.errors import RenderError
from rerx_rules.language.formatter import policy_hash
from rerx_rules.render.dialects import DEFAULT_DIALECT, DEFAULT_TABLE, Dialect, dialect_named
from rerx_rules.render.layout import arm_note, fill_template
from rerx_rules.render.plan import Plan
from rerx_rules.render.sql_expressions import SqlPrinter

_TABLE_PART = r'"(?:[^"]|"")+"|[^."]+'


@dataclass(frozen=True)
class _Column:
    sql: str
    name: str
    note: str = ""


@dataclass(frozen=True)
class _Arm:
    condition: str | None
    outcome: str
    rule: str
    note: str


def to_sql(
    policy: n.Policy,
    *,
    dialect: str = DEFAULT_DIALECT,
    table: str = DEFAULT_TABLE,
    keep: Sequence[str] = (),
    show: Sequence[str] = (),
) -> str:
    """One SELECT that decides every row of `table`, with the columns `keep`, `outcome`, `rule` and `show`.

    `table` may be `schema.table`; a part that itself has a dot goes in double quotes.
    Raises `RenderError` for what the dialect cannot hold.
    """
    engine = dialect_named(dialect)
    _check_distinct(result_columns(policy, keep, show), engine)
    _check_distinct([*(item.name for item in policy.inputs), *keep], engine)
    table_parts = _split_table(table)
    query = _Query(policy, engine, keep, show)
    return fill_template(
        "select.sql.jinja",
        query=query,
        dialect=engine,
        hash=policy_hash(policy),
        table=".".join(map(engine.identifier, table_parts)),
        # A CTE would hide a table of the same name.
        prefix="policy" if table_parts[-1].lower().startswith("rerx") else "rerx",
    )


class _Query:
    """The pieces of the statement. Users' names appear only where the table is read and the result is named."""

    def __init__(self, policy: n.Policy, dialect: Dialect, keep: Sequence[str], show: Sequence[str]) -> None:
        self._plan, self._dialect, self._printer = Plan(policy), dialect, SqlPrinter(dialect)
        self.reads: list[_Column] = []
        self.kept = [_Column(self._carry(name), dialect.identifier(name)) for name in keep]
        self.checks = [self._read_input(item) for item in policy.inputs]
        self.shown = [_Column(self._plan.identifiers[name], dialect.identifier(name)) for name in show]
        self.layers = self._layers()
        self.invalid = "NULL" if policy.invalid is None else self._printer.expression(constant(policy.invalid))
        self.arms = [
            _Arm(
                None if arm.condition is None else self._printer.expression(arm.condition),
                self._printer.expression(arm.value),
                dialect.text(arm.source.name),
                arm_note(arm.source.name, arm.source.verdict),
            )
            for arm in self._plan.arms
        ]
        self._check_size()

    def _source(self, name: str) -> str:
        # Unqualified, an absent column could be read as a string or as an alias.
        return f"t.{self._dialect.identifier(name)}"

    def _carry(self, name: str) -> str:
        identifier = self._plan.new_identifier(f"kept {name}", "text")
        self.reads.append(_Column(self._source(name), identifier))
        return identifier

    def _read_input(self, item: n.Input) -> str:
        """Adds the input's columns to `reads`, and gives the test of its validity."""
        source, identifier = self._source(item.name), self._plan.identifiers[item.name]
        self.reads.append(_Column(self._dialect.read(source, item.kind), identifier))
        valid = self._printer.in_domain(item, identifier)
        if not item.optional:
            return valid
        missing = self._plan.new_identifier(f"no {item.name}", "boolean")
        self.reads.append(_Column(self._dialect.is_missing(source), missing))
        return f"{missing} OR {valid}"

    def _layers(self) -> list[list[_Column]]:
        """The steps in use, each in the first CTE after everything that it needs."""
        wanted = [*(name for arm in self._plan.arms for name in arm.needs), *(column.sql for column in self.shown)]
        levels: dict[str, int] = {}
        layers: dict[int, list[_Column]] = defaultdict(list)
        for step in self._plan.steps_for(wanted):
            levels[step.name] = 1 + max((levels.get(name, 0) for name in step.needs), default=0)
            layers[levels[step.name]].append(_Column(self._printer.formula(step.formula), step.name, step.note))
        return list(layers.values())

    def _check_size(self) -> None:
        dialect = self._dialect
        if len(self.layers) > dialect.max_layers:
            raise RenderError(
                f"the definitions build on one another {len(self.layers)} levels deep, and SQL for {dialect.title} "
                f"can have {dialect.max_layers}; write some of them into the definitions that use them"
            )
        width = len(self.reads) + sum(map(len, self.layers)) + 1
        if dialect.max_columns is not None and width > dialect.max_columns:
            raise RenderError(
                f"the inputs, definitions and blocks need {width} columns, and {dialect.title} "
                f"allows {dialect.max_columns} in a query"
            )


def _check_distinct(names: Iterable[str], dialect: Dialect) -> None:
    seen: dict[bytes, str] = {}
    for name in names:
        if (other := seen.setdefault(dialect.folded(name), name)) != name:
            raise RenderError(f"{dialect.title} ignores case in names, so it cannot tell `{other}` from `{name}`")


def _split_table(table: str) -> list[str]:
    if not re.fullmatch(rf"(?:{_TABLE_PART})(?:\.(?:{_TABLE_PART}))*", table):
        raise RenderError(
            f"{table!r} is not a table name; write `table` or `schema.table`, "
            "with double quotes around a part that contains a dot"
        )
    parts: list[str] = re.findall(_TABLE_PART, table)
    return [part[1:-1].replace('""', '"') if part.startswith('"') else part for part in parts]
