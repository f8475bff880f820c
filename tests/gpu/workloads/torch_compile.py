"""Compiled training, with the compiler's own CUDA graphs."""

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(128, 128), torch.nn.GELU(), torch.nn.Linear(128, 8)).cuda()
compiled = torch.compile(model, mode="reduce-overhead")
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(8):
    optimizer.zero_grad()
    loss = compiled(torch.randn(32, 128, device="cuda")).square().mean()
    loss.backward()
    optimizer.step()
print(loss.item())
