"""Some 700,000 calls that keep the GPU busy, and then one .item() for each of 40,960 results."""

import torch
from step_clock import StepClock, fixes

RESULTS = 40_960

state = torch.ones(8 << 20, device="cuda")
for _ in range(700_000):
    state.mul_(1.0)
clock, scores, results = StepClock(1, RESULTS - 1, torch.cuda.synchronize), state[:RESULTS], []
for index in range(clock.total):
    score = scores[index] * 2
    results.append(score if fixes("blocking-readback") else score.item())
    clock.tick()
