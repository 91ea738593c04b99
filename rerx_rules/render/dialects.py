"""What differs between SQL engines: literals, quoting, reading a column safely, and limits."""

import math
import re
from abc import ABC, abstractmethod
from fractions import Fraction

from rerx_rules.language import nodes as n
from rerx_rules.language.errors import RenderError, did_you_mean

# Printable ASCII, less what drivers and templating tools take for an escape or a placeholder.
_PLAIN_TEXT = re.compile(r"(?:(?![\\%:$?{}])[ -~])*")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

DEFAULT_DIALECT = "sqlite"
DEFAULT_TABLE = "applications"


class Dialect(ABC):
    name: str
    title: str
    max_layers = 250
    max_columns: int | None = None
    fence = ""
    """Ends a CTE, to stop an engine from copying each column's expression into every use of it."""

    def identifier(self, name: str) -> str:
        self.check_storable(name, "name")
        return '"' + name.replace('"', '""') + '"'

    def folded(self, name: str) -> bytes:
        """Two names that fold alike are one name to the engine."""
        return name.encode(errors="surrogatepass").lower()

    def text(self, value: str) -> str:
        self.check_storable(value, "text")
        return "'" + value.replace("'", "''") + "'" if _PLAIN_TEXT.fullmatch(value) else self.encoded_text(value)

    def check_storable(self, text: str, what: str) -> None:
        if found := _UNSTORABLE.search(text):
            raise RenderError(f"{self.title} cannot hold the {what} {text!r}: it contains U+{ord(found[0]):04X}")

    def without_nan(self, number: str) -> str:
        """`number`, but NULL where it is NaN."""
        return number

    def is_missing(self, column: str) -> str:
        """Whether a column of any type holds NULL or NaN."""
        return f"{column} IS NULL"

    @abstractmethod
    def encoded_text(self, value: str) -> str:
        """Any text, written in characters that no tool on the way will change."""

    @abstractmethod
    def double(self, value: float) -> str:
        """A literal that the engine reads as exactly this double."""

    @abstractmethod
    def read(self, column: str, kind: n.Kind) -> str:
        """The column as a double, exactly compared text or a boolean; NULL if it is missing or of another type."""

    @abstractmethod
    def is_finite(self, number: str) -> str: ...


class SQLite(Dialect):
    name = "sqlite"
    title = "SQLite"
    max_columns = 2000
    fence = "LIMIT -1 OFFSET 0"

    def encoded_text(self, value: str) -> str:
        codes = [str(ord(character)) for character in value]
        # A function takes at most 127 arguments.
        calls = [f"char({', '.join(codes[start : start + 120])})" for start in range(0, len(codes), 120)]
        return calls[0] if len(calls) == 1 else f"({' || '.join(calls)})"

    def double(self, value: float) -> str:
        if 0 < abs(value) < 1e-290:
            raise RenderError(f"SQLite does not read numbers as small as {value!r} exactly; use 0 or rescale the input")
        # SQLite rounds twice, so it can misread a decimal that lies nearly halfway between two doubles.
        error = abs(Fraction(repr(value)) - Fraction(value))
        return repr(value) if error <= Fraction(math.ulp(math.nextafter(value, 0))) * 2 / 5 else f"{value:.16e}"

    def read(self, column: str, kind: n.Kind) -> str:
        # Each value has a type of its own. The result of a CASE has no collation, so text compares exactly.
        if kind == "text":
            return f"CASE WHEN typeof({column}) = 'text' THEN {column} END"
        is_number = f"typeof({column}) IN ('integer', 'real')"
        if kind == "boolean":
            return f"CASE WHEN {is_number} AND {column} IN (0, 1) THEN {column} = 1 END"
        return f"CASE WHEN {is_number} THEN CAST({column} AS REAL) END"

    def is_finite(self, number: str) -> str:
        return f"ABS({number}) < 9e999"


class DuckDB(Dialect):
    name = "duckdb"
    title = "DuckDB"

    def identifier(self, name: str) -> str:
        if not name:
            raise RenderError("DuckDB cannot hold an empty name")
        return super().identifier(name)

    def encoded_text(self, value: str) -> str:
        return f"decode(from_hex('{value.encode().hex()}'))"

    def double(self, value: float) -> str:
        # Without an exponent the literal would be a DECIMAL.
        digits = repr(value).removesuffix(".0")
        return digits if "e" in digits else f"{digits}e0"

    def read(self, column: str, kind: n.Kind) -> str:
        if kind == "boolean":
            return f"CASE WHEN typeof({column}) = 'BOOLEAN' THEN TRY_CAST({column} AS BOOLEAN) END"
        if kind == "text":
            is_text = f"typeof({column}) SIMILAR TO '(?s)VARCHAR|ENUM.*[)]'"
            return f'CASE WHEN {is_text} THEN CAST({column} AS VARCHAR) END COLLATE "C"'
        is_number = f"typeof({column}) SIMILAR TO '[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*[)]'"
        return f"CASE WHEN {is_number} THEN {self.without_nan(f'TRY_CAST({column} AS DOUBLE)')} END"

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, 'NaN')"

    def is_missing(self, column: str) -> str:
        return f"{column} IS NULL OR (typeof({column}) IN ('FLOAT', 'DOUBLE') AND isnan(TRY_CAST({column} AS DOUBLE)))"

    def is_finite(self, number: str) -> str:
        return f"isfinite({number})"


DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in (SQLite(), DuckDB())}


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise RenderError(
            f"unknown SQL dialect `{name}` (choose from {', '.join(DIALECTS)}){did_you_mean(name, DIALECTS)}"
        )
    return DIALECTS[name]
