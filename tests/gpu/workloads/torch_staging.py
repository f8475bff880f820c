"""Uploads batches through one pinned buffer. With the argument `bug`, it refills the buffer without waiting."""

import sys

import torch

waits = sys.argv[1:] != ["bug"]
staging = torch.zeros(1 << 20).pin_memory()
batches = torch.zeros(4, 1 << 20, device="cuda")
rows = list(batches)
uploaded = torch.cuda.Event()
torch.cuda.synchronize()

for step, row in enumerate(rows):
    if waits:
        uploaded.synchronize()
    staging[8192:8256] = step + 1  # culprit
    row.copy_(staging, non_blocking=True)
    uploaded.record()
print(batches.sum().item())
