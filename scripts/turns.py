"""Keeps several workloads alive and lets one run at a time, so that a round costs no start-up.

BENCH_TURNS names a folder with two pipes. For each line in `go`, the workload moves to the processor that the line
names, runs its steps, and writes their mean time in ms to `done`. It ends when `go` is closed.
"""

import os
import random
import select
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from measuring import Command

WARM_UP_ROUNDS = 2


class Player:
    def __init__(self, command: Command, folder: Path) -> None:
        self.command, self.log = command, folder / "log"
        folder.mkdir()
        for pipe in ("go", "done"):
            os.mkfifo(folder / pipe)
        # Opening a pipe for one direction would wait for a process that may never come.
        self.go, self.done = (os.open(folder / pipe, os.O_RDWR) for pipe in ("go", "done"))
        with self.log.open("w") as log:
            environment = os.environ | {"BENCH_TURNS": str(folder)}
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def step_ms(self, processor: int) -> float:
        os.write(self.go, b"%d\n" % processor)
        while not select.select([self.done], [], [], 1)[0]:
            if self.process.poll() is not None:
                words = " ".join(map(str, self.command))
                sys.exit(f"{words} ended early with {self.process.returncode}:\n{self.log.read_text()}")
        return float(os.read(self.done, 64))


def times_in_turns(commands: Mapping[str, Command], rounds: int) -> dict[str, list[float]]:
    processor = max(os.sched_getaffinity(0))
    times: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        players = {name: Player(command, Path(folder, name)) for name, command in commands.items()}
        try:
            for turn in range(WARM_UP_ROUNDS + rounds):
                order = list(players)
                # A fixed order would let each always inherit the state of the same other.
                random.Random(turn).shuffle(order)
                for name in order:
                    times[name].append(players[name].step_ms(processor))
        except BaseException:
            for player in players.values():
                player.process.terminate()
            raise
        finally:
            for player in players.values():
                os.close(player.go)
                os.close(player.done)
            for player in players.values():
                player.process.wait()
    return {name: samples[WARM_UP_ROUNDS:] for name, samples in times.items()}
