"""Times workloads bare, under each mode of cuaudit, and under other tools, in turns. It needs a GPU, and PyTorch."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import Command, figure, output_of, spread

WORKLOADS = Path(__file__).resolve().parent.parent / "tests/gpu/workloads"
ONLY_FOR_PYTORCH = ("torch.profiler", "memcheck")


def workloads(build: Path, runtime: str) -> dict[str, Command]:
    launches = build / f"tests/bench/launches-{runtime}"
    return {
        "launch": [launches, "launch", "20000"],
        "threads": [launches, "threads", "20000"],
        "graph": [launches, "graph", "1000"],
        "resnet18": [sys.executable, WORKLOADS / "resnet18.py", "50"],
        "encoder": [sys.executable, WORKLOADS / "encoder.py", "100", "2"],
        "gpu-bound": [sys.executable, WORKLOADS / "encoder.py", "30", "1024"],
    }


def find_tool(name: str) -> str | None:
    """Nsight Compute ships an nsys too."""
    shipped = sorted(Path("/opt/nvidia").glob(f"*/*/host/target-linux-*/{name}"))
    return shutil.which(name) or (str(shipped[-1]) if shipped else None)


def modes(build: Path, folder: str) -> dict[str, Command | None]:
    run: Command = [build / "bin/cuaudit", "run", "-o", f"{folder}/trace.db"]
    nsys, sanitizer = find_tool("nsys"), find_tool("compute-sanitizer")
    profile = ["profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "-f", "true", "-o", f"{folder}/nsys"]
    return {
        "bare": [],
        "default": [*run, "--"],
        "no-timing": [*run, "--no-timing", "--"],
        "host-races": [*run, "--host-races", "--"],
        "exact": [*run, "--exact", "--"],
        "nsys": [nsys, *profile] if nsys else None,
        "torch.profiler": ["env", "TORCH_PROFILER=1"],
        "memcheck": [sanitizer, "--tool", "memcheck"] if sanitizer else None,
    }


def measure(name: str, workload: Command, launchers: dict[str, Command], rounds: int) -> None:
    times: dict[str, list[float]] = {
        mode: [] for mode in launchers if workload[0] == sys.executable or mode not in ONLY_FOR_PYTORCH
    }
    for turn in range(rounds):
        order = list(times)
        # Each mode comes first in turn, so that none always follows the same one.
        for mode in order[turn % len(order) :] + order[: turn % len(order)]:
            times[mode].append(figure(output_of([*launchers[mode], *workload]), "step_ms") * 1000)
    print(f"\n{name}: us for a step, as the median and range of {rounds} rounds")
    for mode, samples in times.items():
        median, bare = statistics.median(samples), statistics.median(times["bare"])
        print(f"  {mode:15} {spread(samples):32} {median - bare:+10.4g} us {median / bare:7.2f} x bare", flush=True)


def has_gpu() -> bool:
    return (
        bool(shutil.which("nvidia-smi"))
        and "GPU " in subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--workload", action="append", choices=workloads(Path(), ""), help="only this; may be repeated")
    parser.add_argument(
        "--mode", action="append", choices=modes(Path(), ""), help="only this and bare; may be repeated"
    )
    parser.add_argument("--standin", action="store_true", help="use the stand-in driver, which runs no PyTorch")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    if arguments.standin:
        print("On the stand-in driver: these figures show only the shim's share, on this processor.")
        os.environ["LD_LIBRARY_PATH"] = str(build / "tests/standin")
    elif not has_gpu():
        print("No GPU was found, so the overhead was not measured.")
        return
    with tempfile.TemporaryDirectory() as folder:
        chosen = {
            mode: words for mode, words in modes(build, folder).items() if mode in ["bare", *(arguments.mode or [mode])]
        }
        for mode in [mode for mode, words in chosen.items() if words is None]:
            print(f"{mode} was not found, and is left out.")
        launchers = {mode: words for mode, words in chosen.items() if words is not None}
        for name, workload in workloads(build, "static" if arguments.standin else "nvidia").items():
            if name in (arguments.workload or [name]) and not (arguments.standin and workload[0] == sys.executable):
                measure(name, workload, launchers, arguments.rounds)


if __name__ == "__main__":
    main()
