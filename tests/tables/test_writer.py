import csv
import io

import pandas as pd

from rerx_rules.tables.writer import CsvWriter


def written(*frames):
    stream = io.StringIO(newline="")
    writer = CsvWriter(stream, list(frames[0]))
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
