"""Greedy generation by a Llama with random weights. A step is one token.

As it stands, cuDNN compiles its attention for each new length. Once that is fixed, the launches are the largest loss.
"""

import torch
from step_clock import StepClock, fixes
from transformers import LlamaConfig, LlamaForCausalLM, LogitsProcessorList

clock = StepClock(5, 200, torch.cuda.synchronize)


def tick(_, scores):
    clock.tick()
    return scores


torch.manual_seed(0)
torch.backends.cuda.enable_cudnn_sdp(not fixes("host-stall"))
shape = LlamaConfig(hidden_size=512, num_hidden_layers=8, num_attention_heads=8, intermediate_size=1024)
model = LlamaForCausalLM(shape).cuda().bfloat16()
# With a static cache, generate() compiles the step and replays it as a graph.
options = {"cache_implementation": "static"} if fixes("launch-bound") else {}
options |= {"min_new_tokens": clock.total, "max_new_tokens": clock.total, "do_sample": False}
prompt = torch.ones(1, 8, dtype=torch.long, device="cuda")
model.generate(prompt, logits_processor=LogitsProcessorList([tick]), **options)
