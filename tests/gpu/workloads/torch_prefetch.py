"""Training with a pinned DataLoader, whose next batch is uploaded on a side stream."""

import torch

torch.manual_seed(0)
samples = torch.utils.data.TensorDataset(torch.randn(2048, 3, 32, 32), torch.randint(10, (2048,)))
loader = torch.utils.data.DataLoader(samples, batch_size=64, pin_memory=True, num_workers=2)
model = torch.nn.Sequential(
    torch.nn.Conv2d(3, 16, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(16 * 30 * 30, 10)
).cuda()
optimizer = torch.optim.AdamW(model.parameters())
side = torch.cuda.Stream()


def upload(batch):
    with torch.cuda.stream(side):
        return [tensor.cuda(non_blocking=True) for tensor in batch or []]


batches = iter(loader)
upcoming = upload(next(batches))
while upcoming:
    torch.cuda.current_stream().wait_stream(side)
    images, labels = upcoming
    for tensor in upcoming:
        tensor.record_stream(torch.cuda.current_stream())
    upcoming = upload(next(batches, None))
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
print(loss.item())
