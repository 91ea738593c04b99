"""Help that shows what is typed. Newer Typer writes `--quiet <bool>`, though a switch takes no value, and `{RULES}`."""

from typing import Any

from typer.core import TyperCommand, TyperGroup, TyperOption


def _blank_switches(parameters: list[Any]) -> None:
    for parameter in parameters:
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""


class PlainHelpGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _blank_switches(self.get_params(ctx))
        super().format_help(ctx, formatter)


class PlainHelpCommand(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _blank_switches(self.get_params(ctx))
        super().format_help(ctx, formatter)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [each for each in self.params if each.param_type_name == "argument"]
        return ["[OPTIONS]", *(each.metavar or str(each.name).upper() for each in arguments)]
