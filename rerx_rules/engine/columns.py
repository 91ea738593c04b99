"""A user's columns as the engine's arrays. Types never convert: a value of another type is marked wrong."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rerx_rules.language import nodes as n

Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.integer[Any]]

MISSING_CODE = -1


@dataclass(frozen=True)
class Column:
    """Doubles with NaN for missing, or codes into `categories` with -1 for missing. Wrong values are missing too."""

    values: NDArray[Any]
    categories: dict[n.Value, int] | None = None
    wrong: Mask | None = None

    def rows(self, which: slice | Codes) -> "Column":
        return Column(self.values[which], self.categories, None if self.wrong is None else self.wrong[which])

    def missing(self) -> Mask:
        result: Mask = np.isnan(self.values) if self.categories is None else self.values == MISSING_CODE
        return result


def read_column(series: pd.Series, kind: n.Kind) -> Column:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return _from_categorical(series, kind)
    return {"number": _numbers, "text": _texts, "boolean": _booleans}[kind](series)


def _from_categorical(series: pd.Series, kind: n.Kind) -> Column:
    codes = series.array.codes
    levels = read_column(pd.Series(series.cat.categories), kind)
    if kind == "text" and levels.wrong is None:
        return Column(codes, levels.categories)
    values = np.append(levels.values, np.nan if kind == "number" else MISSING_CODE)[codes]
    return Column(values, levels.categories, None if levels.wrong is None else np.append(levels.wrong, False)[codes])


def _numbers(series: pd.Series) -> Column:
    if series.dtype.kind in "fiu":
        plain = isinstance(series.dtype, np.dtype)
        return Column(series.to_numpy(np.float64) if plain else series.to_numpy(np.float64, na_value=np.nan))
    objects, right, wrong = _sort_by_type(series, _is_number)
    values = np.full(len(series), np.nan)
    try:
        values[right] = objects[right].astype(np.float64)
    except OverflowError:
        values[right] = np.frompyfunc(_saturated, 1, 1)(objects[right])
    return Column(values, wrong=wrong)


def _is_number(sort: type) -> bool:
    return issubclass(sort, Real | Decimal) and not issubclass(sort, bool | np.timedelta64)


def _saturated(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf


def _texts(series: pd.Series) -> Column:
    if series.dtype.type is str and getattr(series.dtype, "storage", None) == "pyarrow":
        codes, levels = series.array.factorize()
        return Column(codes, _numbered(levels))
    objects, right, wrong = _sort_by_type(series, lambda sort: issubclass(sort, str))
    # The None keeps pandas off its table for strings alone, which cuts them at a NUL.
    codes, levels = pd.factorize(np.append(np.where(right, objects, np.array(None)), np.array(None)))
    return Column(codes[:-1], _numbered(levels), wrong)


def _booleans(series: pd.Series) -> Column:
    categories = _numbered([False, True])
    if series.dtype == np.bool_:
        return Column(series.to_numpy().view(np.int8), categories)
    if series.dtype.kind == "b":
        codes = series.to_numpy(bool, na_value=False).view(np.int8) - series.isna().to_numpy()
        return Column(codes, categories)
    objects, right, wrong = _sort_by_type(series, lambda sort: issubclass(sort, bool | np.bool_))
    codes = np.full(len(series), MISSING_CODE, np.int8)
    codes[right] = objects[right].astype(bool)
    return Column(codes, categories, wrong)


def _numbered(levels: Any) -> dict[n.Value, int]:
    return {level: code for code, level in enumerate(np.asarray(levels, object).tolist())}


def _sort_by_type(series: pd.Series, accepts: Callable[[type], bool]) -> tuple[NDArray[Any], Mask, Mask | None]:
    """The values as objects, where they have an accepted type, and where they have another and are not missing."""
    objects = series.to_numpy(object)
    codes, sorts = pd.factorize(np.frompyfunc(type, 1, 1)(objects))
    right = np.array([accepts(sort) for sort in sorts], bool)[codes]
    wrong = ~right
    wrong[wrong] = ~pd.isna(objects[wrong])
    return objects, right, wrong if wrong.any() else None
