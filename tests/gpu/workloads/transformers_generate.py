"""Greedy generation by a small Llama with random weights."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
shape = LlamaConfig(hidden_size=256, num_hidden_layers=2, num_attention_heads=4, intermediate_size=512, vocab_size=1000)
model = LlamaForCausalLM(shape).cuda().bfloat16()
print(model.generate(torch.ones(2, 8, dtype=torch.long, device="cuda"), max_new_tokens=20, do_sample=False))
