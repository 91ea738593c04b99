from xml.etree import ElementTree

from tests.support.policies import policy_of

POLICY = policy_of(
    """let load = x / y
    score p { start 500 add 20 if b subtract 5 if k < 3 because "Few" }
    rule outer: if (b or x > 1) and load < 2 then {
      rule inner: if p > 500 then "yes" seen ("good" 9, "bad" 1)
      otherwise "no" because "R&D"
    }"""
)


def tables_of(policy):
    page = ElementTree.fromstring(policy._repr_html_().replace("<br>", "\n"))
    return [[[cell.text or "" for cell in row] for row in table.iter("tr")] for table in page.iter("table")]


def test_a_terminal_gets_one_line():
    assert repr(POLICY) == '<Policy: 5 inputs, 1 score, 2 rules; outcomes "yes", "no">'
    assert repr(policy_of("otherwise 1", "", "outcomes number")) == "<Policy: 0 inputs, 1 rule; outcomes number>"


def test_a_notebook_gets_definitions_scores_and_rules():
    assert tables_of(POLICY) == [
        [["Definition", "Value"], ["load", "x / y"]],
        [["Score p", "Points", "Because"], ["start", "500", ""], ["b", "+20", ""], ["k < 3", "-5", "Few"]],
        [
            ["Rule", "If", "Then", "Because", "Seen"],
            ["outer", "(b or x > 1)\nand load < 2", "try the indented rules", "", ""],
            ["inner", "p > 500", '"yes"', "", "good 9\nbad 1"],
            ["otherwise", "", '"no"', "R&D", ""],
        ],
    ]
    assert POLICY._repr_html_().count("padding-left") == 2


def test_a_long_policy_says_what_it_leaves_out():
    policy = policy_of(" ".join(f'rule r{index}: if b then "no"' for index in range(250)))
    (table,) = tables_of(policy)
    assert (table[0], len(table)) == (["Rule", "If", "Then"], 201)
    assert "and 50 more" in policy._repr_html_()
