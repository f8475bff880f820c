"""Times a workload's steps. With TORCH_PROFILER set, it does so under PyTorch's profiler.

With BENCH_TURNS set, it runs them once for each turn that scripts/turns.py gives it.
"""

import os
import time
from contextlib import nullcontext

import torch

WARM_UP = 5


def mean_ms(step, steps, every_tenth=lambda: None):
    torch.cuda.synchronize()
    start = time.perf_counter()
    for done in range(1, steps + 1):
        step()
        if done % max(steps // 10, 1) == 0:
            every_tenth()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1000 / steps


def take_turns(folder, step, steps):
    with open(f"{folder}/go") as turns, open(f"{folder}/done", "w", buffering=1) as times:
        for processor in turns:
            os.sched_setaffinity(0, {int(processor)})  # Autograd's thread starts later, and inherits it.
            step()
            print(mean_ms(step, steps), file=times)


def time_steps(step, steps, every_tenth=lambda: None):
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) if os.environ.get("TORCH_PROFILER") else nullcontext():
        if "BENCH_TURNS" in os.environ:
            take_turns(os.environ["BENCH_TURNS"], step, steps)
            if os.environ.get("TORCH_PROFILER"):
                os._exit(0)  # The profiler would take long to list its events.
        else:
            mean_ms(step, WARM_UP)
            print(f"step_ms={mean_ms(step, steps, every_tenth):.3f}")
