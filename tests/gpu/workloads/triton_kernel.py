"""A Triton kernel, which reaches the driver without the runtime."""

import torch
import triton
import triton.language as tl


@triton.jit
def add(left, right, out, count, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + at, tl.load(left + at, mask=at < count) + tl.load(right + at, mask=at < count), mask=at < count)


ones = torch.ones(100_000, device="cuda")
total = torch.zeros_like(ones)
for _ in range(20):
    add[(triton.cdiv(ones.numel(), 1024),)](total, ones, total, ones.numel(), block=1024)
print(total.sum().item())
