import numpy as np
import pandas as pd
import pytest

import rerx_rules as rx
from rerx_rules.extraction.extract import extract


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"y": ["a"] * 4}, {}, 'only one class, "a"'),
        ({"y": ["a", "b", None, "a"]}, {}, "missing .* in 1 of the rows"),
        ({"y": [0.5, 1, 2, 3]}, {"method": "rerx"}, "looks like a quantity"),
        ({"income": [], "y": []}, {}, "no rows"),
        ({"income": [1, 2, np.inf, 4]}, {}, "`income` is infinite in row 3"),
        ({}, {"ignore": ["incme"]}, "did you mean `income`"),
        ({}, {"ignore": ["income"]}, "no columns"),
        ({}, {"adverse": "c"}, 'whose classes are "a", "b"'),
        ({}, {"max_conditions": -1}, "max_conditions must be"),
        ({}, {"method": "ensemble", "sample_proportion": 0}, "sample_proportion must be"),
        ({}, {"method": "ensamble"}, "did you mean `ensemble`"),
        ({}, {"method": "rerx", "n_stages": 2}, "no setting `n_stages`"),
        ({}, {"task": "regress"}, "regression"),
    ],
)
def test_mistakes_are_named(columns, settings, message):
    with pytest.raises(rx.RerxError, match=message):
        extract(pd.DataFrame({"income": [1, 2, 3, 4], "y": list("abab")} | columns), "y", **settings)


@pytest.mark.parametrize(
    ("values", "task", "is_number"),
    [([0.5, 1], None, True), (range(21), None, True), ([1, 2], None, False), ([1, 2], "regress", True)],
)
def test_the_target_settles_the_task(values, task, is_number):
    data = pd.DataFrame({"x": list(values) * 10, "y": list(values) * 10})
    assert (rx.extract(data, "y", task=task).policy_.outcomes is None) == is_number


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"adverse": "1"}, "`refann` has no setting `adverse`"),
        ({"weight": "x"}, "cannot honour weights"),
        ({"method": "rerx", "task": "regress"}, "learns classes"),
        ({"method": "refann", "task": "classify"}, "does regression"),
    ],
)
def test_what_is_for_classes_is_refused(settings, message):
    with pytest.raises(rx.RerxError, match=message):
        rx.extract(pd.DataFrame({"x": [1, 2], "y": [0.5, 1]}), "y", **settings)
