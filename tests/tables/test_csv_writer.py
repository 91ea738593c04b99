import csv
import io

import pandas as pd

from rerx_rules.tables.csv_writer import CsvWriter


def written(*frames, **settings):
    stream = io.StringIO(newline="")
    writer = CsvWriter(stream.write, list(frames[0]), **settings)
    for frame in frames:
        writer.write(frame)
    return stream.getvalue()


def test_values_are_spelled_as_in_the_language():
    frame = pd.DataFrame(
        {
            "n": [45.0, 0.1 + 0.2, None],
            "b": pd.array([True, False, None]),
            "c": pd.Categorical(["a", None, "b"]),
        }
    )
    rows = "45,true,a\n0.30000000000000004,false,\n,,b\n"
    assert written(frame, frame[:0], frame) == "n,b,c\n" + rows + rows


def test_text_reads_back_exactly():
    texts = ["007", " a ", 'say "no"', "a,b", "a\rb", "a\nb", "=1+1", "NA"]
    text = written(pd.DataFrame({"a,b": texts, "c": texts}))
    assert list(csv.reader(io.StringIO(text, newline=""))) == [["a,b", "c"], *([t, t] for t in texts)]


def test_for_a_spreadsheet_formulas_are_guarded_and_nothing_else_changes():
    formulas = ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\tx", "\rx", "＝1", "-"]
    others = ["-5", "-1.234,5", "+7%", "-1e-05", "007", "a=b", "a-b", "'x", "é"]
    text = written(pd.DataFrame({"=a": [*formulas, "a;=1", *others], "n": -0.5}), spreadsheet=True)
    assert text.startswith("\ufeff'=a,n\n")
    rows = list(csv.reader(io.StringIO(text, newline="")))[1:]
    assert rows == [[cell, "-0.5"] for cell in [*("'" + each for each in formulas), "a;'=1", *others]]
