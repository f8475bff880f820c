"""A training loop with pageable batches and .item() on every step. Name `pin` or `defer` to apply the advice."""

import sys
import time

import torch
import torchvision

STEPS, BATCHES = 40, 8
pin, defer = "pin" in sys.argv, "defer" in sys.argv

torch.manual_seed(0)
model = torchvision.models.resnet18().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batches = [torch.randn(128, 3, 224, 224, pin_memory=pin) for _ in range(BATCHES)]
labels = torch.randint(1000, (128,), device="cuda")


def learn(images):
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    return loss.detach()


def prepare(step):
    """Stands for a data loader's work."""
    end = time.perf_counter() + 0.004
    while time.perf_counter() < end:
        pass
    return batches[step % BATCHES]


for _ in range(3):
    learn(torch.randn(batches[0].shape, device="cuda"))
torch.cuda.synchronize()
start, losses = time.perf_counter(), []
for step in range(STEPS):
    images = prepare(step).to("cuda", non_blocking=pin)  # at: batch
    loss = learn(images)
    losses.append(loss if defer else loss.item())  # at: item
torch.cuda.synchronize()
print(f"elapsed_ms={1000 * (time.perf_counter() - start):.1f}")
