"""Inference of a 12-layer encoder on a batch of the given size. A small one is launch-bound."""

import sys

import torch
from timing import time_steps

layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 12).to("cuda", torch.bfloat16)
tokens = torch.randn(int(sys.argv[2]), 64, 512, device="cuda", dtype=torch.bfloat16)

with torch.no_grad():
    time_steps(lambda: model(tokens), int(sys.argv[1]))
