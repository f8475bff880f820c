"""A launch-bound training step. Prints its mean time, and the memory in use at every tenth of the run."""

import sys
import time
from pathlib import Path

import torch
import torchvision

steps = int(sys.argv[1])
torch.manual_seed(0)
model = torchvision.models.resnet18().cuda()
optimizer = torch.optim.AdamW(model.parameters())
images, labels = torch.randn(16, 3, 128, 128, device="cuda"), torch.randint(1000, (16,), device="cuda")


def step():
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()


for _ in range(5):
    step()
torch.cuda.synchronize()
start = time.perf_counter()
for done in range(1, steps + 1):
    step()
    if done % max(steps // 10, 1) == 0:
        free, total = torch.cuda.mem_get_info()
        resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
        print(f"host_mib={resident_pages >> 8} gpu_mib={(total - free) >> 20}")
torch.cuda.synchronize()
print(f"step_ms={(time.perf_counter() - start) * 1000 / steps:.2f}")
