"""Plots the scorecard's held-out AUC against its size, beside other learners' figures under the same protocol."""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from protocol import cross_validate, read

import rerx_rules as rx

NAMES = ["german", "card", "hmeq", "taiwan", "adult", "breast_cancer"]
SIZES = [4, 8, 16, 32]
FAMILIES = {
    "optbinning scorecards": ("scorecard", "s", "#d55e00"),
    "trees (CART, FIGS, J48, STreeD)": ("cart|figs|j48|streed", "^", "#009e73"),
    "rule lists (RIPPER, PART)": ("jrip|ripper|part", "x", "#cc79a7"),
}


def draw(axes, name: str, folder: Path, peers: pd.DataFrame) -> None:
    ours = pd.DataFrame(
        cross_validate(rx.ScorecardClassifier(max_conditions=size), *read(folder, name)).mean() for size in SIZES
    )
    axes.plot(ours["conditions"], ours["auc"], marker="o", color="#0072b2", label="rerx-rules scorecard")
    for label, (pattern, marker, colour) in FAMILIES.items():
        family = peers[peers["learner"].str.match(pattern)]
        axes.scatter(family["conditions"], family["auc"], 22, colour, marker=marker, label=label)
    best = peers.loc[peers["conditions"].isna(), "auc"].max()
    axes.axhline(best, color="grey", linestyle="--", label="best of boosting, logistic, MLP")
    axes.set(title=name, xscale="log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME.csv for each data set, with the target last")
    parser.add_argument("peers", type=Path, help="a CSV with the columns dataset, learner, auc and conditions")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    peers = pd.read_csv(arguments.peers)
    figure = Figure((10, 6), layout="constrained")
    for axes, name in zip(figure.subplots(2, 3).flat, NAMES, strict=True):
        draw(axes, name, arguments.folder, peers[peers["dataset"] == name])
    figure.supxlabel("Conditions")
    figure.supylabel("Held-out AUC")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(arguments.output, dpi=110)
