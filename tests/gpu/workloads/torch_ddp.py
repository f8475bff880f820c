"""DistributedDataParallel over NCCL, with one rank."""

import torch
import torch.distributed as dist

torch.manual_seed(0)
dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
layers = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.ReLU(), torch.nn.Linear(512, 8)).cuda()
model = torch.nn.parallel.DistributedDataParallel(layers, bucket_cap_mb=1)
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(10):
    optimizer.zero_grad()
    loss = model(torch.randn(32, 512, device="cuda")).square().mean()
    loss.backward()
    optimizer.step()
    dist.all_reduce(loss.detach())
print(loss.item())
dist.destroy_process_group()
