"""The races of a scripted program, by plain transitive closure. It shares no idea with the model: no clocks, no logs.

Each operation is a vertex, with the set of all vertices before it as the bits of a number. The steps are those of
tests/programs/script.c.
"""

DEVICES = 2
LEGACY, PER_THREAD, BLOCKING = 0, 1, 2  # The kinds of stream after these are non-blocking.


class Oracle:
    def __init__(self, steps=()):
        self.vertices = 0
        self.host = 0  # What the host has waited for.
        self.streams = {}  # For each (device, kind, thread): its operations and all before them.
        self.events, self.graphs, self.launches = {}, {}, {}
        self.nodes = []
        self.uses = []
        self.races = {}  # For each pair of steps: the step that submitted the earlier one.
        self.steps = []
        for step in steps:
            self.add(step)

    def add(self, step):
        name, self.thread, *numbers = step
        getattr(self, name)(*numbers)
        self.steps.append(step)

    def vertex(self, before):
        self.vertices += 1
        return before | 1 << self.vertices

    def key(self, stream):
        kind, device = divmod(stream, DEVICES)
        return device, kind, self.thread if kind == PER_THREAD else None

    def work_of(self, device, kinds):
        work = 0
        for (owner, kind, _), operations in self.streams.items():
            if owner == device and (kinds is None or kind in kinds):
                work |= operations
        return work

    def enqueue(self, stream, before=0):
        key = device, kind, _ = self.key(stream)
        before |= self.host | self.streams.get(key, 0)
        if kind <= BLOCKING:
            before |= self.work_of(device, (PER_THREAD, BLOCKING) if kind == LEGACY else (LEGACY,))
        self.streams[key] = self.vertex(before)
        return self.streams[key]

    def use(self, before, step, buffer, start, size, writes):
        for vertex, other, submitter, other_buffer, other_start, other_end, other_writes in self.uses:
            meet = buffer == other_buffer and start < other_end and other_start < start + size
            if meet and (writes or other_writes) and not before >> vertex & 1:
                self.races[other, step] = submitter
        self.uses.append((self.vertices, step, len(self.steps), buffer, start, start + size, writes))

    def set(self, stream, buffer, start, size):
        self.use(self.enqueue(stream), len(self.steps), buffer, start, size, writes=True)

    fill = set

    def copy(self, stream, target, start, size, source, source_start):
        before = self.enqueue(stream)
        self.use(before, len(self.steps), source, source_start, size, writes=False)
        self.use(before, len(self.steps), target, start, size, writes=True)

    def download(self, stream, *ends):
        self.copy(stream, *ends)
        self.host |= self.streams[self.key(stream)]

    def record(self, stream, event):
        self.events[event] = self.enqueue(stream)

    def wait(self, stream, event):
        self.enqueue(stream, self.events.get(event, 0))

    def stream_sync(self, stream):
        key = device, kind, _ = self.key(stream)
        self.host |= (
            self.work_of(device, (LEGACY, PER_THREAD, BLOCKING)) if kind == LEGACY else self.streams.get(key, 0)
        )

    def event_sync(self, event):
        self.host |= self.events.get(event, 0)

    def device_sync(self, device):
        self.host |= self.work_of(device, None)

    def graph(self, _device, _captured):
        self.nodes = []

    def node(self, *numbers):
        self.nodes.append((len(self.steps), *numbers))

    def instantiate(self, graph):
        self.graphs[graph] = self.nodes

    def launch(self, stream, graph):
        start = self.enqueue(stream, self.launches.get(graph, 0))
        ends = []
        for step, follows, *place in self.graphs[graph]:
            before = start
            for position, end in enumerate(ends):
                before |= end if follows >> position & 1 else 0
            ends.append(self.vertex(before))
            self.use(ends[-1], step, *place, writes=True)
        for end in ends:
            self.streams[self.key(stream)] |= end
        self.launches[graph] = self.streams[self.key(stream)]
