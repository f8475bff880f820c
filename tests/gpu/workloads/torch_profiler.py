"""Works, profiles itself twice, and prints how many events of each kind the profiler kept."""

import collections
import json
import tempfile

import torch
from torch.profiler import ProfilerActivity, profile

layer = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True).cuda()


def work():
    for _ in range(20):
        layer(torch.ones(2, 32, 256).cuda()).sum().backward()
    torch.cuda.synchronize()


work()
for _ in range(2):
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        work()
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profiler.export_chrome_trace(file.name)
        with open(file.name) as exported:
            events = json.load(exported)["traceEvents"]
    kinds = ["cpu_op", "cuda_runtime", "cuda_driver", "kernel", "gpu_memcpy", "gpu_memset"]
    counts = collections.Counter(event.get("cat") for event in events)
    print({kind: counts[kind] for kind in kinds})
