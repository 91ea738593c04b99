"""How parsing, formatting and rendering grow from 1,000 rules to 10,000. Linear growth gives a ratio of 10."""

import random
from collections.abc import Callable
from functools import partial

from protocol import least_seconds, print_table

import rerx_rules as rx

SIZES = (1_000, 10_000)
JOBS: dict[str, Callable[[rx.Policy], object]] = {
    "Format": rx.dumps,
    "Markdown": rx.to_markdown,
    "Python": rx.to_python,
    "Python, 4 reasons": partial(rx.to_python, reasons=4),
    "SQL": partial(rx.to_sql, dialect="duckdb"),
    "SQL, 4 reasons": partial(rx.to_sql, dialect="duckdb", reasons=4),
}


def policy_text(rules: int) -> str:
    """Inputs, definitions, scores, blocks, comments and tests all grow with the rules."""
    rng, groups = random.Random(0), range(rules // 10)
    lines = ["rerx 1", *(f'input x{g}: optional number special (-9) label "Amount {g}"' for g in groups)]
    lines += ['input kind: text in ("a", "b", "c")', 'outcomes "yes", "no"', 'adverse "no"', 'invalid "no"']
    lines += [f"let ratio{g} = x{g} / x{rng.choice(groups)}" for g in groups]
    lines += [f'score s{g} {{ start 0 add 2 if x{g} > 1 subtract 3 if kind = "a" }}' for g in groups[::10]]
    for g in groups:
        lines += [f"# Group {g}", f"rule group{g}: if ratio{g} > {rng.random():.3f} then {{"]
        for r in range(9):
            condition = f'x{rng.choice(groups)} < {rng.randrange(10_000)} and kind in ("a", "b")'
            lines.append(f'rule r{g}_{r}: if {condition} then "{rng.choice(["yes", "no"])}" seen ("good" 3, "bad" 1)')
        lines += ["}", f'rule low{g}: if s{g - g % 10} < {rng.randrange(3)} then "no"']
    lines += ['otherwise "no"', *(f'test "t{g}": given (kind = "a") expect "no"' for g in groups)]
    return "\n".join(lines)


def row(title: str, job: Callable, arguments: list) -> list[str]:
    small, large = least_seconds([partial(job, argument) for argument in arguments], rounds=2)
    return [title, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"]


if __name__ == "__main__":
    texts = [policy_text(size) for size in SIZES]
    rows = [row("Parse", rx.loads, texts)]
    policies = [rx.loads(text) for text in texts]
    rows += [row(title, job, policies) for title, job in JOBS.items()]
    print_table(["Job", *(f"{size:,} rules, CPU s" for size in SIZES), "Ratio"], rows)
