"""Times workloads bare, under each mode of cuaudit, and under other tools, in turns. It needs a GPU, and PyTorch."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import Command, figure, output_of
from turns import times_in_turns

WORKLOADS = Path(__file__).resolve().parent.parent / "tests/gpu/workloads"
ONLY_FOR = {
    "torch.profiler": ("resnet18", "encoder", "gpu-bound"),
    "memcheck": ("resnet18",),
    "whole-graphs": ("graph", "decode"),
    "nsys-nodes": ("graph", "decode"),
    "outside": ("encoder",),
}


def workloads(launches: Path) -> dict[str, Command]:
    """Turns are short, so that the host's speed changes little within a round."""
    return {
        "launch": [launches, "launch", "5000"],
        "threads": [launches, "threads", "2000"],
        "graph": [launches, "graph", "200"],
        "copy": [launches, "copy", "500"],
        "resnet18": [sys.executable, WORKLOADS / "resnet18.py", "3"],
        "encoder": [sys.executable, WORKLOADS / "encoder.py", "4", "2"],
        "decode": [sys.executable, WORKLOADS / "graph_decode.py", "50"],
        "gpu-bound": [sys.executable, WORKLOADS / "encoder.py", "3", "1024"],
    }


def find_tool(name: str) -> str | None:
    """Nsight Compute ships an nsys too."""
    shipped = sorted(Path("/opt/nvidia").glob(f"*/*/host/target-linux-*/{name}"))
    return shutil.which(name) or (str(shipped[-1]) if shipped else None)


def modes(build: Path) -> dict[str, Command | None]:
    run: Command = [build / "bin/cuaudit", "run", "-o", "trace.db"]
    nsys, sanitizer = find_tool("nsys"), find_tool("compute-sanitizer")
    profile = ["profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "-f", "true", "-o", "nsys"]
    return {
        "bare": [],
        "default": [*run, "--"],
        "no-timing": [*run, "--no-timing", "--"],
        "light": [*run, "--light", "--"],
        "whole-graphs": [*run, "--whole-graphs", "--"],
        "outside": [*run, "--profiler-range", "--"],
        "host-races": [*run, "--host-races", "--"],
        "exact": [*run, "--exact", "--"],
        "nsys": [nsys, *profile] if nsys else None,
        "nsys-nodes": [nsys, *profile, "--cuda-graph-trace=node"] if nsys else None,
        "torch.profiler": ["env", "TORCH_PROFILER=1"],
        "memcheck": [sanitizer, "--tool", "memcheck"] if sanitizer else None,
    }


def measure(name: str, workload: Command, launchers: dict[str, Command], starts: int, rounds: int) -> None:
    commands = {
        mode: [*launcher, *workload] for mode, launcher in launchers.items() if name in ONLY_FOR.get(mode, (name,))
    }
    runs = [times_in_turns(commands, rounds) for _ in range(starts)]
    times = {mode: [ms * 1000 for run in runs for ms in run[mode]] for mode in commands}
    print(f"\n{name}: us for a step, as the median and quartiles of {starts * rounds} rounds")
    for mode, samples in times.items():
        low, median, high = statistics.quantiles(samples, method="inclusive")
        # Against bare in the same round, which shares the host's mood.
        pairs = list(zip(samples, times["bare"], strict=True))
        added, ratio = statistics.median(a - b for a, b in pairs), statistics.median(a / b for a, b in pairs)
        shown = f"{median:.5g} ({low:.5g} to {high:.5g})"
        print(f"  {mode:15} {shown:32} {added:+10.5g} us {ratio:7.3f} x bare", flush=True)


def collector_lag(build: Path, launches: Path) -> None:
    """A preloaded program ends when its trace is whole, so a backlog shows as a later end after a long run."""
    print("\ncollector: from the last launch until the trace is whole")
    for mode, no_timing in [("default", "0"), ("no-timing", "1")]:
        for count in (20_000, 2_000_000):
            with tempfile.TemporaryDirectory() as folder:
                trace = Path(folder, "trace.db")
                shim = {
                    "LD_PRELOAD": build / "lib/libcuaudit.so",
                    "CUAUDIT_OUTPUT": trace,
                    "CUAUDIT_NO_TIMING": no_timing,
                }
                environment = os.environ | {name: str(value) for name, value in shim.items()}
                output = output_of([launches, "launch", str(count)], environment)
                lag, size = time.monotonic() - figure(output, "end_s"), trace.stat().st_size / count
            pace = figure(output, "step_ms") * 1000
            print(f"  {mode:15} {lag:.2f} s after {count:,} launches, {pace:.2f} us apart; {size:.0f} bytes each")


def has_gpu() -> bool:
    return (
        bool(shutil.which("nvidia-smi"))
        and "GPU " in subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--starts", type=int, default=3, help="of each process")
    parser.add_argument("--rounds", type=int, default=40, help="after each start")
    subjects = [*workloads(Path()), "collector"]
    parser.add_argument("--workload", action="append", choices=subjects, help="only this; may be repeated")
    parser.add_argument("--mode", action="append", choices=modes(Path()), help="only this and bare; may be repeated")
    parser.add_argument("--standin", action="store_true", help="use the stand-in driver, which runs no PyTorch")
    arguments = parser.parse_args()
    if arguments.starts < 1 or arguments.rounds < 2:
        parser.error("it takes at least one start and two rounds")
    build = arguments.build.resolve()
    if arguments.standin:
        print("On the stand-in driver: these figures show only the shim's share, on this processor.")
        os.environ["LD_LIBRARY_PATH"] = str(build / "tests/standin")
    elif not has_gpu():
        print("No GPU was found, so the overhead was not measured.")
        return
    chosen = {mode: words for mode, words in modes(build).items() if mode in ["bare", *(arguments.mode or [mode])]}
    for mode in [mode for mode, words in chosen.items() if words is None]:
        print(f"{mode} was not found, and is left out.")
    launchers = {mode: words for mode, words in chosen.items() if words is not None}
    launches = build / "tests/bench" / ("launches-static" if arguments.standin else "launches-nvidia")
    for name, workload in workloads(launches).items():
        if name in (arguments.workload or subjects) and not (arguments.standin and workload[0] == sys.executable):
            measure(name, workload, launchers, arguments.starts, arguments.rounds)
    if "collector" in (arguments.workload or subjects):
        collector_lag(build, launches)


if __name__ == "__main__":
    main()
