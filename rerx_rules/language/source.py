"""The text being parsed, and faults located in it."""

from dataclasses import dataclass
from typing import NoReturn

from rerx_rules.language import nodes as n
from rerx_rules.language.errors import Diagnostic, RuleFileError
from rerx_rules.language.words import one_line

_LONGEST_MESSAGE = 400


@dataclass(frozen=True)
class Source:
    text: str
    file: str

    def diagnostic(self, span: n.Span | None, message: str, hint: str | None = None) -> Diagnostic:
        start, end = span[:2] if span else (0, 0)
        line_start = self.text.rfind("\n", 0, start) + 1
        line = self.text[line_start:].partition("\n")[0].rstrip("\r")
        number = self.text.count("\n", 0, start) + 1
        return Diagnostic(
            _brief(message),
            _brief(hint) if hint else None,
            self.file,
            number,
            start - line_start + 1,
            line,
            end - start,
        )

    def fail(self, span: n.Span | None, message: str, hint: str | None = None) -> NoReturn:
        raise RuleFileError([self.diagnostic(span, message, hint)]) from None


def _brief(message: str) -> str:
    """A message may quote a name of any length, with any characters in it."""
    message, half = one_line(message), _LONGEST_MESSAGE // 2
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:half]}…{message[-half:]}"
