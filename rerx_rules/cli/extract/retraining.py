"""`rerx extract --from`: an old rule file and new data to a new rule file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rerx_rules.cli.common import note
from rerx_rules.cli.data import DataSource
from rerx_rules.language.errors import RerxError
from rerx_rules.language.files import dumps, loads

_HONOURED = ("max_conditions", "costs")


def retrained_text(
    path: Path,
    data: DataSource,
    target: str,
    settings: Mapping[str, Any],
    columns: Mapping[str, Sequence[str]],
    *,
    weight: str | None,
    seed: int,
    quiet: bool,
) -> str:
    """The old file's own text if nothing changes, in whatever layout it has. `settings` not given are `None`."""
    from rerx_rules.extraction.retraining.retrain import retrain

    for name, value in settings.items():
        if value is not None and name not in _HONOURED:
            flag = name.removeprefix("n_").replace("_", "-")
            raise RerxError(f"--{flag} cannot be honoured with --from, since the old file settles it")
    ignore, categorical, numeric = columns["ignore"], columns["categorical"], columns["numeric"]
    text = path.read_bytes()
    old = loads(text, name=str(path))
    declared = [item.name for item in old.inputs]
    for name in (*ignore, *categorical, *numeric):
        if name in declared:
            raise RerxError(f"`{name}` is read as {path} declares it; edit that file to change or remove the input")
    if data.path == "-" or Path(data.path).is_fifo():
        raise RerxError("--from reads the data twice, so it needs a file, not a pipe")
    weights = [] if weight is None or weight in declared else [weight]
    frame, labels = data.read_for_learning(
        target, categorical=categorical, numeric=[*numeric, *weights], ignore=[*ignore, *declared]
    )
    # The first reading has given the notes on the file.
    frame[declared] = replace(data, note=lambda _: None).read(old).inputs
    frame[target] = labels
    new = retrain(
        old,
        frame.drop(columns=weights),
        target,
        sample_weight=None if weight is None else frame[weight],
        random_state=seed,
        report=None if quiet else note,
        **{name: settings[name] for name in _HONOURED},
    )
    return text.decode() if new is old else dumps(new)
