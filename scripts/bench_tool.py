"""Measures what needs no GPU: a process without CUDA, the collector, and reports on large traces."""

import argparse
import lzma
import os
import statistics
import tempfile
from pathlib import Path

from long_run import lengthen
from measuring import Command, figure, output_of, run_alone, spread

STARTS = 500
ROUNDS = 3
TRAINER, TRAINER_STEPS = Path(__file__).parent.parent / "tests/fixtures/programs/trainer.db.xz", 23


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.tool, self.programs, self.trace = build / "bin/cuaudit", build / "tests/bench", folder / "trace.db"
        self.bare = os.environ | {"LD_LIBRARY_PATH": str(build / "tests/standin")}
        self.preloaded = self.bare | {"LD_PRELOAD": str(build / "lib/libcuaudit.so"), "CUAUDIT_OUTPUT": str(self.trace)}

    def without_cuda(self) -> None:
        pairs = [[run_alone(["true"], way)[0] * 1000 for way in (self.bare, self.preloaded)] for _ in range(STARTS)]
        bare, preloaded = (statistics.median(side) for side in zip(*pairs, strict=True))
        print(f"a process without CUDA: {preloaded - bare:.2f} ms added to {bare:.2f} ms")

    def collector(self, launches: int) -> None:
        """The stand-in takes launches faster than a GPU, so the collector sets the pace."""
        command: Command = [self.programs / "launches-static", "launch", str(launches)]
        rates = []
        for _ in range(ROUNDS):
            self.trace.unlink(missing_ok=True)
            rates.append(launches / run_alone(command, self.preloaded)[0] / 1000)
        size = self.trace.stat().st_size / launches
        print(f"collector: {spread(rates)} thousand launches a second, {size:.0f} bytes each")

    def shim_memory(self, launches: int) -> None:
        def peak_mb(count: int, environment: dict[str, str]) -> float:
            self.trace.unlink(missing_ok=True)
            command: Command = [self.programs / "launches-static", "paced", str(count)]
            return figure(output_of(command, environment), "peak_kib") * 1024 / 1e6

        for count in (launches // 10, launches):
            added = peak_mb(count, self.preloaded) - peak_mb(count, self.bare)
            print(f"shim: {added:.0f} MB added after {count:,} launches, 3.5 us apart")

    def report(self, operations: int) -> None:
        self.trace.unlink(missing_ok=True)
        output_of([self.programs / "streams", str(operations)], self.preloaded)
        _, seconds, peak = run_alone([self.tool, "report", self.trace], self.bare)
        reading, races = map(float, output_of([self.programs / "race_pass", self.trace]).split())
        print(
            f"report on {operations:,} operations: {seconds:.1f} s and {peak:.0f} MB; "
            f"the race pass takes {races:.2f} s, {races / reading:.1f} times a read of the rows",
            flush=True,
        )

    def report_on_training(self, calls: int, new_works: bool) -> None:
        self.trace.write_bytes(lzma.decompress(TRAINER.read_bytes()))
        lengthen(self.trace, TRAINER_STEPS, calls, new_works)
        subject = f"{calls:,} calls of training, {'changing' if new_works else 'the same'} launches"
        for command in ["report"] if new_works else ["report", "stats"]:
            _, seconds, peak = run_alone([self.tool, command, self.trace], self.bare)
            print(f"{command} on {subject}: {seconds:.1f} s and {peak:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--operations", type=int, default=10_000_000, help="of the largest trace")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.build.resolve(), Path(folder))
        print("On the stand-in driver:")
        bench.without_cuda()
        bench.collector(arguments.operations // 5)
        bench.shim_memory(arguments.operations // 5)
        bench.report(arguments.operations // 10)
        bench.report(arguments.operations)
        for new_works in (False, True):
            bench.report_on_training(arguments.operations // 10, new_works)
            bench.report_on_training(arguments.operations, new_works)


if __name__ == "__main__":
    main()
