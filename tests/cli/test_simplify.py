import json

import rerx_rules as rx
from tests.support.policies import policy_of


def saved(path, body):
    rx.dump(policy_of(body), path)
    return path


def test_simplify_can_replace_its_file(rerx, tmp_path):
    path = saved(tmp_path / "p.rules", 'rule p: if x > 1 then "yes" rule q: if x > 2 then "no"')
    result = rerx("simplify", path, "-o", path)
    assert (result.status, result.out) == (0, "")
    assert result.err == "dropped `q`: it never fires\nconditions: 2 -> 1, rules: 2 -> 1\n"
    assert rx.load(path) == policy_of('rule p: if x > 1 then "yes"')


def test_integrate_is_exact_and_gives_witnesses(rerx, tmp_path):
    first = saved(tmp_path / "1.rules", 'rule p: if x > 2 then "yes" otherwise "no"')
    second = saved(tmp_path / "2.rules", 'rule q: if x > 1 then "no"')
    assert "--defaults last" in rerx("integrate", first, second).err
    report = json.loads(rerx("integrate", first, second, "--defaults", "last", "--format", "json").out)
    assert [rule.name for rule in rx.loads(report["policy"]).rules] == ["p", "q"]
    (conflict,) = report["notes"]
    assert conflict["code"] == "conflict" and conflict["witness"]["x"] > 2
