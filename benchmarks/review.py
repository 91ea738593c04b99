"""Times `rerx check` and `rerx diff` on generated policies, against starting Python and importing pandas and Z3."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from protocol import child_seconds, print_table

RERX = [sys.executable, "-m", "rerx_rules"]
NUMBERS = [f"x{index}" for index in range(12)]
# How much of its range a condition covers at most. With wide conditions most of 1,000 rules are dead.
SHAPES = {"narrow": 0.3, "wide": 0.9, "narrow, with ratios and sums": 0.3}


def condition(rng: random.Random, name: str, width: float, arithmetic: bool) -> str:
    share = rng.uniform(0.02, width)
    if name == "region":
        return f"region in ({', '.join(f'{chr(34)}{r}{chr(34)}' for r in rng.sample('abcdefgh', 1 + int(6 * share)))})"
    if arithmetic and rng.random() < 0.05:
        return rng.choice([f"ratio > {3 - 3 * share:.2f}", f"0.3 * {name} + 0.7 * x0 < {1000 * share:.0f}"])
    return rng.choice([f"{name} < {1000 * share:.0f}", f"{name} > {1000 - 1000 * share:.0f}"])


def versions(rules: int, shape: str) -> tuple[str, str]:
    """A policy, and the same with one threshold moved in the rule a tenth of the way down."""
    rng = random.Random(0)
    lines = ["rerx 1", 'input region: text in ("a", "b", "c", "d", "e", "f", "g", "h")']
    lines += [f"input {name}: {'optional ' * (name > 'x7')}number from 0 to 1000" for name in NUMBERS]
    lines += ['outcomes "approve", "refer", "decline"', *(["let ratio = x1 / x2"] if "ratios" in shape else [])]
    for index in range(rules):
        names = rng.sample([*NUMBERS, "region"], rng.randint(3, 4))
        parts = [condition(rng, name, SHAPES[shape], "ratios" in shape) for name in names]
        parts += ["x11 > LIMIT"] if index == rules // 10 else []
        lines.append(f'rule r{index}: if {" and ".join(parts)} then "{rng.choice(["approve", "refer", "decline"])}"')
    text = "\n".join([*lines, 'otherwise "approve"'])
    return text.replace("LIMIT", "20"), text.replace("LIMIT", "10")


def seconds(*command: object, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = child_seconds()
        result = subprocess.run([*map(str, command)], capture_output=True, text=True)
        times.append(child_seconds() - start)
        if result.returncode > 1 or any(word in result.stdout for word in ("ndecided", "cut short")) or result.stderr:
            sys.exit(f"{command} did not finish its work:\n{result.stderr or result.stdout[:500]}")
    return min(times)


def measure(folder: Path, shape: str, command: str) -> list[str]:
    peer, times = seconds(sys.executable, "-c", "import pandas, z3"), []
    for rules in (100, 1000):
        paths = [folder / "old.rules", folder / "new.rules"]
        for path, text in zip(paths, versions(rules, shape), strict=True):
            path.write_text(text)
        times.append(seconds(*RERX, command, *paths[: 1 + (command == "diff")], repeats=3 if rules == 100 else 1))
    small, large = times
    return [
        shape,
        command,
        f"{peer:.2f}",
        f"{small:.2f}",
        f"{small / peer:.1f}",
        f"{large:.1f}",
        f"{large / small:.1f}",
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Conditions", "Command", "Imports, s", "100 rules, s", "Ratio", "1,000 rules, s", "Ratio to 100"],
            (measure(Path(scratch), shape, command) for shape in SHAPES for command in ("check", "diff")),
        )
