"""Seeded programs for tests/programs/script.c. A step is (name, thread, number...)."""

from random import Random

from oracle import DEVICES, Oracle

THREADS = 3
STREAM_KINDS = 5
PINNED = 2 * DEVICES  # The buffer after those of the devices.
LOOSE_EVENTS = 3 * DEVICES
WEIGHTS = {
    "set": 6, "copy": 6, "download": 1, "record": 5, "wait": 6,
    "stream_sync": 1, "event_sync": 1, "device_sync": 0.3, "launch": 2,
}  # fmt: skip
WASTEFUL = WEIGHTS | {"fill": 6, "download": 2, "stream_sync": 4, "event_sync": 2, "device_sync": 2}


def place(random, device):
    return random.randrange(2) * DEVICES + device, random.randrange(4) * 8, random.choice([12, 16, 24])


def graph_steps(random, number, device, chained):
    yield "graph", 0, device, random.randrange(2)
    for position in range(random.randint(1, 4)):
        follows = random.getrandbits(position) | (1 << position >> 1 if chained else 0)
        yield "node", 0, follows, *place(random, device)
    yield "instantiate", 0, number


def random_step(random, streams, graph_devices, weights):
    [name] = random.choices(list(weights), list(weights.values()))
    thread, stream = random.randrange(THREADS), random.choice(streams)
    device, event = stream % DEVICES, random.randrange(LOOSE_EVENTS)
    buffer, start, size = place(random, device)
    graphs = [number for number, owner in enumerate(graph_devices) if owner == device]
    other = random.choice([number for number in range(PINNED + 1) if number != buffer])
    ends = random.choice([(other, 8, size, buffer, start), (buffer, start, size, other, 8)])
    if name == "launch" and not graphs:
        name = "set"
    numbers = {
        "set": (stream, buffer, start, size),
        "fill": (stream, buffer, start // 16 * 16, 16 if size < 24 else 48),
        "copy": (stream, *ends),
        "download": (device, PINNED, 16, size, buffer, start),
        "record": (stream, event - event % DEVICES + device),
        "wait": (stream, event),
        "stream_sync": (stream,),
        "event_sync": (event,),
        "device_sync": (device,),
        "launch": (stream, random.choice(graphs or [0])),
    }
    return name, thread, *numbers[name]


def random_program(seed, *, chained=False, weights=WEIGHTS):
    random = Random(seed)
    streams = random.sample(range(STREAM_KINDS * DEVICES), random.randint(2, 5))
    graph_devices = [random.choice(streams) % DEVICES for _ in range(random.randrange(3))]
    graphs = [step for graph in enumerate(graph_devices) for step in graph_steps(random, *graph, chained)]
    return graphs + [random_step(random, streams, graph_devices, weights) for _ in range(random.randint(5, 25))]


def correct_program(seed, weights=WEIGHTS):
    """A random program, with a record and a wait put before each step that would race."""
    steps = []
    for step in random_program(seed, chained=True, weights=weights):
        while races := Oracle([*steps, step]).races:
            _, thread, stream, *_ = steps[max(races.values())]
            event = LOOSE_EVENTS + len(steps) * DEVICES + stream % DEVICES
            steps += [("record", thread, stream, event), ("wait", step[1], step[2], event)]
        steps.append(step)
    return steps
