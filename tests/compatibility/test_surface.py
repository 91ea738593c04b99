import pytest

from tests.compatibility import surface
from tests.compatibility.json_reports import REPORTS, key_facts


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    return surface.current(tmp_path_factory.mktemp("surface"))


def test_nothing_public_was_removed_or_changed(current):
    faults = surface.broken(surface.recorded(), current)
    assert not faults, "\n".join(["These changes break callers:", *faults])


def test_everything_public_is_in_the_snapshot(current):
    added = sorted(current - surface.recorded())
    assert not added, "\n".join([f"To promise these for good, run: {surface.ADD_COMMAND}", *added])


def test_every_json_report_is_in_the_snapshot(current):
    offered = {line.split()[1].rstrip(":") for line in current if line.endswith("--format can be json")}
    assert offered == {report.split()[0] for report in REPORTS}


def facts(function):
    return set(surface.call_facts("f", function))


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda a, b=1, *, c=2, d=3: None, False),
        (lambda a=0, b=1, c=2: None, False),
        (lambda a, b=1: None, True),
        (lambda x, b=1, *, c=2: None, True),
        (lambda a, b=5, *, c=2: None, True),
        (lambda a, *, b=1, c=2: None, True),
        (lambda a, d=0, b=1, *, c=2: None, True),
        (lambda a, b, *, c=2: None, True),
        (lambda a, b=1, *, c=2, d: None, True),
    ],
)
def test_which_changes_of_a_signature_break_callers(changed, breaks):
    assert bool(surface.broken(facts(lambda a, b=1, *, c=2: None), facts(changed))) == breaks


@pytest.mark.parametrize(
    ("changed", "breaks"), [([{"n": 2.5, "m": 1}], False), ([{"m": 1}], True), ([{"n": "1"}], True), ({"n": 1}, True)]
)
def test_which_changes_of_a_report_break_readers(changed, breaks):
    old, new = (set(key_facts("json", "", {"rows": rows})) for rows in ([{"n": 1}], changed))
    assert bool(surface.broken(old, new)) == breaks


def test_adding_never_drops_an_entry(tmp_path):
    snapshot = tmp_path / "surface.txt"
    snapshot.write_text("f: exists\nf: requires a\n")
    assert surface.add(snapshot, {"f: exists", "g: exists"}) == ["g: exists"]
    with pytest.raises(SystemExit, match="no longer true: f: exists"):
        surface.add(snapshot, {"g: exists", "h: exists"})
    assert snapshot.read_text() == "f: exists\nf: requires a\ng: exists\n"
