"""The public surface as one line for each fact, and the command that adds new facts to the snapshot.

A line is `OWNER: FACT`. Any incompatible change makes a line false, apart from a new required argument.
"""

import ast
import dataclasses
import inspect
import sys
import tempfile
import textwrap
from pathlib import Path

import typer

import rerx_rules as rx
from rerx_rules.cli.commands import app
from rerx_rules.tables.options import ReadOptions
from tests.compatibility.json_reports import json_facts

SNAPSHOT = Path(__file__).with_name("surface.txt")
ADD_COMMAND = "python -m tests.compatibility.surface"
# Hooks for the package's own subclasses.
_INTERNAL = {"drafts", "has_plot", "honours"}
_REQUIRES = ": requires "


def recorded():
    return set(SNAPSHOT.read_text(encoding="utf-8").splitlines())


def current(folder):
    return {*python_facts(), *command_facts(), *json_facts(folder)}


def broken(old, new):
    """The changes that would stop a caller written against `old`."""
    owners = {line.partition(": ")[0] for line in old}
    gone = [f"no longer true: {line}" for line in old - new if _REQUIRES not in line]
    demands = [line for line in new - old if _REQUIRES in line and line.partition(": ")[0] in owners]
    return sorted(gone + [f"newly true: {line}" for line in demands])


def add(snapshot, new):
    """Only ever adds, and adds nothing while a promise is broken."""
    old = set(snapshot.read_text(encoding="utf-8").splitlines())
    if faults := broken(old, new):
        sys.exit("\n".join(["These changes break callers, so nothing was added:", *faults]))
    snapshot.write_text("".join(f"{line}\n" for line in sorted(old | new)), encoding="utf-8", newline="\n")
    return sorted(new - old)


def python_facts():
    for name in rx.__all__:
        thing = getattr(rx, name)
        yield from _class_facts(f"rx.{name}", thing) if inspect.isclass(thing) else call_facts(f"rx.{name}", thing)
    for field in dataclasses.fields(ReadOptions):
        yield f"rx.read_table(): takes {field.name}"


def call_facts(name, function):
    yield f"{name}(): exists"
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, parameter in enumerate(parameters, 1):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name}(): takes any {parameter.kind.description} arguments"
            continue
        if parameter.kind is not parameter.POSITIONAL_ONLY:
            yield f"{name}(): takes {parameter.name}"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{name}(): argument {place} is {parameter.name}"
        if parameter.default is parameter.empty:
            yield f"{name}(){_REQUIRES}{parameter.name}"
        else:
            yield f"{name}(): {parameter.name} defaults to {_plain(parameter.default)}"


def _class_facts(name, cls):
    yield f"{name}: is a class"
    own = [base for base in cls.__mro__ if base.__module__.startswith("rerx_rules.")]
    for base in cls.__mro__[1:-1]:
        if base.__module__ == "sklearn.base" or (issubclass(base, Exception) and not base.__name__.startswith("_")):
            yield f"{name}: is a {base.__name__}"
    # Results and errors are read by users, never built by them.
    if not dataclasses.is_dataclass(cls) and not issubclass(cls, BaseException):
        yield from call_facts(name, cls)
    for member in {member for base in own for member in _members(base)} - _INTERNAL:
        # scikit-learn adds the set_*_request methods, which differ between its versions.
        if member.startswith("_") or member.endswith("_request"):
            continue
        if inspect.isfunction(getattr(cls, member, None)):
            yield from call_facts(f"{name}.{member}", getattr(cls, member))
        else:
            yield f"{name}: has {member}"


def _members(cls):
    """With the attributes that only instances have, such as a fitted `policy_`."""
    yield from [*vars(cls), *inspect.get_annotations(cls)]
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(cls)))):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                yield node.attr


def command_facts():
    root = typer.main.get_command(app)
    for name, command in {"rerx": root, **{f"rerx {name}": each for name, each in root.commands.items()}}.items():
        yield f"{name}: exists"
        context = typer.Context(command)
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for place, argument in enumerate(arguments, 1):
            yield f"{name}: argument {place} is {argument.metavar}"
            if argument.nargs == -1:
                yield f"{name}: argument {place} repeats"
            if argument.required:
                yield f"{name}{_REQUIRES}argument {place}"
        for option in command.params:
            if option not in arguments:
                yield from _option_facts(name, option, context)


def _option_facts(name, option, context):
    flag = max(option.opts, key=len)
    yield f"{name}: {flag} is a switch" if option.is_flag else f"{name}: {flag} takes {option.nargs}"
    yield from (f"{name}: {other} is {flag}" for other in option.opts if other != flag)
    yield from (f"{name}: {flag} can be {each.value}" for each in option.shell_complete(context, "") if each.value)
    if option.multiple:
        yield f"{name}: {flag} repeats"
    if option.envvar:
        yield f"{name}: {flag} comes from ${option.envvar}"
    if option.required:
        yield f"{name}{_REQUIRES}{flag}"
    elif option.default is not None and not option.is_flag:
        yield f"{name}: {flag} defaults to {_plain(option.default)}"


def _plain(default):
    if isinstance(default, str):
        return repr(str(default))
    return "a function" if callable(default) else repr(default).removesuffix(".0")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print("\n".join(add(SNAPSHOT, current(Path(scratch)))) or "Nothing to add.")
