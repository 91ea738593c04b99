"""The section on decisions against observed results."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rerx_rules.auditing.evaluating.evaluate import Evaluation
from rerx_rules.auditing.report import plots
from rerx_rules.auditing.report.cells import BAD_RATE, count_cell, rate_cells
from rerx_rules.auditing.report.document import Block, Fact, Facts, Plots, Rich, Table, Text
from rerx_rules.auditing.report.observed import Performance
from rerx_rules.auditing.report.words import number, p_value, quoted
from rerx_rules.metrics.calibration import Calibration
from rerx_rules.metrics.significance import LEVEL
from rerx_rules.phrases import NO_RULE, between, counted, percent, series

if TYPE_CHECKING:
    from rerx_rules.auditing.report.audit import Audit

_IN_SAMPLE = "If the policy was learned from these rows, the figures flatter it."


def performance(audit: Audit) -> Iterator[Block]:
    if (measured := audit.performance) is None:
        return
    evaluation = measured.evaluation
    left_out = f" Left out, with none: {counted(evaluation.unlabelled_rows)}." if evaluation.unlabelled_rows else ""
    yield Text(f"Measured on {counted(evaluation.rows)} with an observed result.{left_out} {_IN_SAMPLE}")
    if evaluation.confusion is None:
        yield from _errors(evaluation)
        return
    yield Facts(list(_facts(measured)))
    yield from _curves(measured)
    if measured.calibration:
        yield from _calibration(measured.calibration)
    elif measured.bad_class is not None:
        yield Text("Calibration was not measured: the policy states no probability of the bad class for these rows.")
    rows = [[label, *map(count_cell, counts.values())] for label, counts in evaluation.confusion.items()]
    header = ["Result \\ outcome", *next(iter(evaluation.confusion.values()))]
    yield Table(header, rows, title="Results against outcomes", small=True)
    if measured.blanket_costs:
        costs = [evaluation.cost, *measured.blanket_costs]
        ways = zip(["This policy", "Approving everyone", "Declining everyone"], costs, strict=True)
        yield Table(["Decisions", "Cost a row"], [[way, number(cost, 3)] for way, cost in ways], 1, "Cost", small=True)
    prices = series(f"{number(cost)} on a row that is {quoted(label)}" for label, cost in measured.costs.items())
    pricing = f"{prices}, and otherwise 1" if prices else "1, as no costs were given"
    right = "the row’s class" if measured.classes_are_outcomes else "adverse for a bad row, and not for another"
    yield Text(f"A right outcome is {right}. Any other, or none, costs {pricing}.", aside=True)


def _facts(measured: Performance) -> Iterator[Fact]:
    evaluation = measured.evaluation
    if measured.bad_rate:
        yield Fact("Bad rate", percent(measured.bad_rate.rate), between(measured.bad_rate.interval))
    if ranking := measured.ranking:
        ends = ranking.auc_interval
        yield Fact("AUC", f"{ranking.auc:.3f}", between(ends, ".3f") if ends else "")
        yield Fact("Gini", f"{ranking.gini:.3f}", between((2 * ends[0] - 1, 2 * ends[1] - 1), ".3f") if ends else "")
        yield Fact("KS", f"{ranking.ks:.3f}")
    elif evaluation.auc is not None:
        yield Fact("AUC", f"{evaluation.auc:.3f}", "each class against the rest")
    yield Fact("Accuracy", percent(evaluation.accuracy), f"commonest class {percent(evaluation.majority_accuracy)}")
    yield Fact("Cost a row", number(evaluation.cost, 3))


def _curves(measured: Performance) -> Iterator[Block]:
    drawn = [plots.calibration_plot(measured.calibration)] if measured.calibration else []
    if measured.ranking and measured.bad_rate:
        ranking = measured.ranking
        yield Plots([plots.roc_plot(ranking), plots.ks_plot(ranking, measured.bad_rate.rate or 0), *drawn])
        source = "its stated probabilities" if measured.ranked_by == "probabilities" else "the order of its outcomes"
        yield Text(f"The policy ranks rows by {source}. The interval of AUC is DeLong’s.", aside=True)
    elif measured.bad_class is not None:
        yield Text("ROC, KS and Gini need both bad rows and others, and the observed rows are all of one kind.")


def _calibration(calibration: Calibration) -> Iterator[Block]:
    bands = calibration.bands
    columns = {
        "Stated probability": [" to ".join(dict.fromkeys(map(percent, (band.low, band.high)))) for band in bands],
        "Rows": [count_cell(band.observed.total) for band in bands],
        "Predicted": [percent(band.predicted) for band in bands],
    }
    tests = [Rich(p_value(b.adjusted_p_value), tone="warning" if b.adjusted_p_value <= LEVEL else None) for b in bands]
    rates = rate_cells([band.observed for band in bands])
    yield Table.of({**columns, BAD_RATE: rates, "Adjusted p": tests}, title="Calibration")
    yield Text(
        f"Over the valid rows, {percent(calibration.predicted)} were predicted to be bad and "
        f"{percent(calibration.observed.rate)} were. The Brier score is {calibration.brier:.3f}. Each band has a "
        "binomial test, adjusted for the number of bands by Holm’s method.",
        aside=True,
    )


def _errors(evaluation: Evaluation) -> Iterator[Block]:
    errors = [("RMSE", evaluation.rmse, evaluation.relative_rmse), ("MAE", evaluation.mae, evaluation.relative_mae)]
    yield Facts(
        [
            Fact(name, number(error), "" if relative is None else f"{relative:.0%} of that of predicting the mean")
            for name, error, relative in errors
        ]
    )
    rows = [[r.rule or NO_RULE, count_cell(r.rows), number(r.rmse), number(r.mae)] for r in evaluation.rules]
    yield Table(["Rule", "Observed", "RMSE", "MAE"], rows)
