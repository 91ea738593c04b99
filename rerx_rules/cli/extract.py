"""`rerx extract`: data to rules."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rerx_rules.cli.common import Output, emit, note
from rerx_rules.cli.data import DataSource, with_data_options
from rerx_rules.language.errors import RerxError
from rerx_rules.language.files import dump, dumps
from rerx_rules.language.nodes import Policy, Text
from rerx_rules.language.size import count_conditions, count_rules
from rerx_rules.language.walk import flatten


def _option(metavar: str, text: str, **settings: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, **settings)


@with_data_options
def extract(
    data: DataSource,
    target: Annotated[str, _option("COL", "The column to predict.")],
    output: Output = None,
    method: Annotated[str, _option("NAME", "rerx or ensemble.")] = "ensemble",
    seed: Annotated[int, _option("N", "The same data and seed give the same file.", min=0, max=2**32 - 1)] = 0,
    max_conditions: Annotated[int | None, _option("N", "A hard limit on size; 32 if not given.", min=0)] = None,
    adverse: Annotated[str | None, _option("CLASS", "The class for which a person is owed reasons.")] = None,
    task: Annotated[str | None, _option("classify|regress", "What a numeric target holds.")] = None,
    ignore: Annotated[list[str] | None, _option("COL", "Leave this column out. Repeatable.")] = None,
    categorical: Annotated[list[str] | None, _option("COL", "This column holds codes. Repeatable.")] = None,
    numeric: Annotated[list[str] | None, _option("COL", "This column holds quantities. Repeatable.")] = None,
    split_continuous: Annotated[
        bool, typer.Option("--split-continuous", help="Let the tree put thresholds on continuous columns.")
    ] = False,
    hidden_units: Annotated[int | None, _option("N", "The size of the network before pruning.", min=1)] = None,
    stages: Annotated[int | None, _option("N", "The most stages of the ensemble; 3 if not given.", min=1)] = None,
    sample_proportion: Annotated[
        float | None, _option("SHARE", "The share of its rows on which each stage trains; 1 if not given.")
    ] = None,
    save_stages: Annotated[Path | None, _option("FOLDER", "Write stage1.rules, stage2.rules and so on here.")] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show neither progress nor the summary.")] = False,
) -> None:
    """Learn a rule file from labelled rows."""
    from rerx_rules.extraction import methods

    if method == "rerx" and (stages, sample_proportion, save_stages) != (None, None, None):
        raise RerxError("--stages, --sample-proportion and --save-stages need --method ensemble")
    settings = {
        "max_conditions": max_conditions,
        "adverse": adverse,
        "split_continuous": split_continuous or None,
        "hidden_units": hidden_units,
        "n_stages": stages,
        "sample_proportion": sample_proportion,
    }
    given = {name: value for name, value in settings.items() if value is not None}
    frame, labels = data.read_for_learning(
        target, categorical=categorical or (), numeric=numeric or (), ignore=ignore or ()
    )
    frame[target] = labels
    model = methods.extract(frame, target, method=method, task=task, random_state=seed, verbose=not quiet, **given)
    if save_stages is not None:
        _save_stages(model.stages_, save_stages)
    emit(dumps(model.policy_), output)
    if not quiet:
        note(_summary(model.policy_))


def _save_stages(stages: list[Policy], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"stage{number}.rules" for number in range(1, len(stages) + 1)]
    for stage, path in zip(stages, paths, strict=True):
        dump(stage, path)
    for stale in sorted(set(folder.glob("stage*.rules")) - set(paths)):
        note(f"warning: {stale} is not from this run, which had {len(stages)} stage{'s' * (len(stages) != 1)}")


def _summary(policy: Policy) -> str:
    classes = policy.outcomes or ()
    verdicts = [arm.verdict for arm in flatten(policy)]
    totals = {name: sum(dict(verdict.seen).get(name, 0) for verdict in verdicts) for name in classes}
    right = sum(count for verdict in verdicts for name, count in verdict.seen if verdict.value == Text(name))
    rows, commonest = sum(totals.values()), max(totals, key=totals.__getitem__)
    lines = [
        f"Rules: {count_rules(policy)}. Conditions: {count_conditions(policy)}. Inputs: {len(policy.inputs)}.",
        f'Right on {right / rows:.1%} of the {rows:,.0f} training rows; always "{commonest}" would be right on '
        f"{totals[commonest] / rows:.1%}. New rows usually do worse: measure them with `rerx evaluate`.",
    ]
    if not policy.rules:
        lines.append("No rule within the size limit did better than giving every row the commonest class.")
    if not policy.adverse:
        lines.append(
            "No --adverse class was named, so the order of the outcomes means nothing, none has reasons, and an "
            f'invalid row gets "{policy.invalid}".'
        )
    return "\n".join(lines)
