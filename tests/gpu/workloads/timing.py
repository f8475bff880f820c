"""Times a workload's steps. With TORCH_PROFILER set, it does so under PyTorch's profiler."""

import os
import time
from contextlib import nullcontext

import torch

WARM_UP = 5


def time_steps(step, steps, every_tenth=lambda: None):
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) if os.environ.get("TORCH_PROFILER") else nullcontext():
        for _ in range(WARM_UP):
            step()
        torch.cuda.synchronize()
        start = time.perf_counter()
        for done in range(1, steps + 1):
            step()
            if done % max(steps // 10, 1) == 0:
                every_tenth()
        torch.cuda.synchronize()
        print(f"step_ms={(time.perf_counter() - start) * 1000 / steps:.3f}")
