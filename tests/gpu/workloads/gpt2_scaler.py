"""Trains a small GPT-2 with random weights in fp16, with a GradScaler, and reads the loss in each step."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

STEPS, BATCH, TOKENS = 40, 8, 256

torch.manual_seed(0)
model = GPT2LMHeadModel(GPT2Config(n_layer=4, n_positions=TOKENS)).cuda()
optimizer, scaler = torch.optim.AdamW(model.parameters()), torch.amp.GradScaler()
texts, total = torch.randint(50000, (STEPS * BATCH, TOKENS)), 0.0
for batch in torch.utils.data.DataLoader(texts, BATCH):
    ids = batch.cuda()
    with torch.autocast("cuda", torch.float16):
        loss = model(ids, labels=ids).loss
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    total += loss.item()
print(f"loss={total / STEPS:.1f}")
