"""Forward and backward passes. Each part has an NVTX range, and a comment "at: NAME" on the line to blame."""

import torch
from torch.cuda import nvtx


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, values):
        return values * 2

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 2  # at: custom


torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 8)).cuda()
inputs, gradient = torch.randn(32, 256, device="cuda"), torch.ones(32, 8, device="cuda")
for _ in range(3):
    with nvtx.range("forward"):
        outputs = model(inputs)  # at: forward
    loss = Doubled.apply(outputs).square().mean()
    with nvtx.range("backward"):
        loss.backward(retain_graph=True)  # at: backward
    # Given its gradient, a pass launches nothing on this thread.
    with nvtx.range("given"):
        outputs.backward(gradient, retain_graph=True)  # at: given
    with nvtx.range("grad"):
        torch.autograd.grad(outputs, list(model.parameters()), gradient)  # at: grad
print(loss.item())
