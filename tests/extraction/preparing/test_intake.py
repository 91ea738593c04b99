import numpy as np
import pandas as pd
import pytest

from rerx_rules.extraction.preparing.intake import read_dataset

DAYS = pd.date_range("2023-01-05", periods=6, freq="40D")


def inputs_of(texts, **settings):
    frame = pd.DataFrame({"x": range(len(texts)), "opened": texts})
    return [each.name for each in read_dataset(frame, np.arange(len(texts)) % 2, **settings).attributes]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%Y-%m", "%b-%Y", "%d%b%Y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%SZ"]
)
def test_dates_as_text_are_left_out_unless_called_categories(form):
    texts = [*DAYS.strftime(form), "unknown"]
    with pytest.warns(UserWarning, match="`opened` is left out: it holds dates"):
        assert inputs_of(texts) == ["x"]
    assert inputs_of(texts, categorical=["opened"]) == ["x", "opened"]


@pytest.mark.parametrize(
    "texts", [["18-25", "26-35"], ["1000-2000", "2000-3000"], ["married", "may"], ["A-12", "B-13"]]
)
def test_bands_and_codes_are_not_dates(texts):
    assert inputs_of(texts) == ["x", "opened"]
