"""A decode server's step: it uploads the tokens, replays a graph of a small model, and reads the next tokens."""

import sys

import torch
from timing import time_steps

BATCH, WIDTH, VOCABULARY = 8, 512, 1000

layer = torch.nn.TransformerEncoderLayer(WIDTH, 8, batch_first=True)
parts = (
    torch.nn.Embedding(VOCABULARY, WIDTH),
    torch.nn.TransformerEncoder(layer, 12),
    torch.nn.Linear(WIDTH, VOCABULARY),
)
model = torch.nn.Sequential(*parts).to("cuda", torch.bfloat16).eval()
on_host = torch.zeros(BATCH, 1, dtype=torch.long).pin_memory()
tokens, graph = on_host.cuda(), torch.cuda.CUDAGraph()

with torch.no_grad():
    model(tokens)
    with torch.cuda.graph(graph):
        chosen = model(tokens).argmax(-1)


def step():
    tokens.copy_(on_host, non_blocking=True)
    graph.replay()
    on_host.copy_(chosen)


time_steps(step, int(sys.argv[1]))
