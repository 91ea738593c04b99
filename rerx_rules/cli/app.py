"""The `rerx` command, and the one place where errors become messages and exit statuses."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from rerx_rules.cli.common import FAILURE_STATUS, describe_error, note
from rerx_rules.cli.overwriting import sparing_inputs
from rerx_rules.language.errors import RerxError

_CLOSED_PIPE_STATUS = 141  # What a shell reports for any program that a closed pipe ends.

COMMANDS = [
    "extract",
    "run",
    "evaluate",
    "fmt",
    "check",
    "diff",
    "integrate",
    "simplify",
    "render",
    "verify",
    "explain",
    "audit",
    "replay",
    "merge",
    "git_setup",
]
_WRITING_RULES = {"extract", "integrate", "simplify", "merge"}

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for _name in COMMANDS:
    _module = import_module(f"rerx_rules.cli.{_name}")
    _settings = getattr(_module, "CONTEXT_SETTINGS", None)
    _command = sparing_inputs(getattr(_module, _name), writes_rules=_name in _WRITING_RULES)
    app.command(_name.replace("_", "-"), context_settings=_settings)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rerx-rules {version('rerx-rules')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Learn, review, deploy and audit decision rules.

    Exit status: 0 fine, 1 findings or differences, 2 the command could not run.
    """


def _run(arguments: Sequence[str] | None) -> None:
    try:
        app(arguments, prog_name="rerx")
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # Typer gives it status 1, which here means findings.
            raise stop.__context__ from None
        sys.stdout.flush()
        raise


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected results are the same bytes as with -o, whatever the platform's defaults.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            _run(arguments)
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would report what is still buffered when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_CLOSED_PIPE_STATUS)
    except (RerxError, OSError) as error:
        note(describe_error(error))
        sys.exit(FAILURE_STATUS)
