"""Times a resnet18 training step bare, under --exact and under compute-sanitizer. Needs a GPU and torchvision.

usage: bench_exact.py CUAUDIT [ROUNDS]
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

WORKLOAD = Path(__file__).resolve().parent.parent / "tests/gpu/workloads/resnet18.py"
STEPS = 20


def step_ms(launcher: list[str]) -> float:
    done = subprocess.run([*launcher, sys.executable, WORKLOAD, str(STEPS)], capture_output=True, text=True, check=True)
    return float(done.stdout.split("step_ms=")[1].split()[0])


def main(tool: str, rounds: str = "3") -> None:
    with tempfile.TemporaryDirectory() as folder:
        modes: dict[str, list[str]] = {
            "bare": [],
            "exact": [tool, "run", "-o", f"{folder}/trace.db", "--exact", "--"],
            "memcheck": ["compute-sanitizer", "--tool", "memcheck"],
        }
        times = [{name: step_ms(launcher) for name, launcher in modes.items()} for _ in range(int(rounds))]
    medians = {name: statistics.median(one[name] for one in times) for name in modes}
    for name, median in medians.items():
        each = " ".join(f"{one[name]:.1f}" for one in times)
        print(f"{name:9} {median:7.1f} ms  {median / medians['bare']:5.1f} x bare  ({each})")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
