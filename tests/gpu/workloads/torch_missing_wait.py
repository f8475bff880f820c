"""A side stream copies a tensor without waiting for the kernel that fills it. No memory is reused."""

import torch

host = torch.zeros(1 << 20, pin_memory=True)
side = torch.cuda.Stream()
values = torch.full((1 << 20,), 42.0, device="cuda")  # at: write
with torch.cuda.stream(side):
    host.copy_(values, non_blocking=True)  # at: read
torch.cuda.synchronize()
