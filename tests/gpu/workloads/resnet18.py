"""A launch-bound training step. Prints its mean time, and the memory in use at every tenth of the run."""

import sys
from pathlib import Path

import torch
import torchvision
from timing import time_steps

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


def print_memory():
    free, total = torch.cuda.mem_get_info()
    resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
    print(f"host_mib={resident_pages >> 8} gpu_mib={(total - free) >> 20}")


time_steps(step, int(sys.argv[1]), print_memory)
