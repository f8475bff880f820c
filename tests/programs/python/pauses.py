"""Loops whose Python keeps the GPU waiting."""

import os
import sys
import threading
import time
from pathlib import Path

import framework

STEPS = 40
framework.start()
buffer = framework.allocate()


def compute():
    framework.fill(buffer)
    framework.driver.cuCtxSynchronize()


def tokenize():
    end = time.thread_time() + 0.01
    while time.thread_time() < end:
        sum(range(1000))


def running():
    for _ in range(STEPS):
        tokenize()  # at: tokenize
        compute()


def loading():
    from torch.utils.data.dataloader import DataLoader

    for _ in DataLoader(STEPS):  # at: loader
        compute()


def receiving():
    from torch.utils.data.dataloader import DataLoader

    for _ in DataLoader(STEPS, unpack=tokenize):
        compute()


def bound_to_a_core():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    samplers = []
    while not samplers:
        compute()
        samplers = [task for task in Path("/proc/self/task").iterdir() if (task / "comm").read_text() == "cuaudit\n"]
    print(os.sched_getaffinity(int(samplers[0].name)) == allowed, len(os.sched_getaffinity(0)))


def churn(depth):
    """Code, frames and threads come and go under the sampler."""
    names = {}
    exec(compile(f"def f{depth}(n):\n    return n and f{depth}(n - 1)", f"<made {depth}>", "exec"), names)
    names[f"f{depth}"](depth % 300)


def churning():
    def work():
        framework.start()
        for step in range(12):
            compute()
            for depth in range(100):
                churn(100 * step + depth)

    for _ in range(4):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    threading.Thread(target=work, daemon=True).start()
    time.sleep(0.05)


globals()[sys.argv[1]]()
