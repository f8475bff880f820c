"""What a trace holds, read through its public views."""

import pytest
from harness import line_of


def at(mark):
    return line_of(mark, "decoding.c")


def test_device_and_process(bench):
    trace = bench.record("process", "clean", env={"CUDA_MODULE_LOADING": "LAZY", "RANK": 3, "SECRET": "hunter2"})
    assert trace.rows("SELECT rank, ending, exit_status FROM processes") == [(3, "exit", 0)]
    uuid, size = trace.rows("SELECT uuid, bytes FROM devices")[0]
    assert (uuid[:4], len(uuid), size > 1 << 30) == ("GPU-", 40, True)
    assert trace.column("SELECT value FROM device_attributes WHERE name = 'max_threads_per_block'")[0] == 1024
    assert ("CUDA_MODULE_LOADING", "LAZY") in trace.rows("SELECT name, value FROM variables")
    assert b"hunter2" not in trace.path.read_bytes()
    assert len(trace.value("SELECT build_id FROM modules WHERE path LIKE '%/process'")) == 40
    assert trace.path.stat().st_mode & 0o077 == 0


def test_contexts_and_streams(bench):
    trace = bench.record("decoding", "contexts_and_streams")
    ends = "SELECT variant, api FROM objects o LEFT JOIN calls c ON c.id = destroyed_call_id WHERE kind = 'context'"
    assert trace.rows(ends) == [
        ("primary", "cuDevicePrimaryCtxReset_v2"),
        ("green", "cuGreenCtxDestroy"),
        ("created", "cuCtxDestroy_v2"),
        ("primary", None),
    ]
    assert trace.rows(
        "SELECT s.variant, non_blocking, priority, c.variant, s.destroyed_call_id IS NOT NULL "
        "FROM streams s JOIN objects c ON c.id = s.context_id"
    ) == [
        ("created", 1, -1, "primary", 1),
        ("created", 0, 0, "primary", 1),
        ("per_thread", 0, 0, "primary", 1),
        ("created", 1, 0, "green", 1),
    ]
    current = "SELECT variant FROM calls c JOIN objects o ON o.id = c.context_id WHERE api = 'cuStreamSynchronize'"
    assert trace.value(current) == "green"
    assert trace.report()["findings"] == []


def test_allocations(bench):
    trace = bench.record("decoding", "allocations")
    pitch = trace.value("SELECT pitch FROM allocations WHERE variant = 'pitched'")
    assert trace.rows(
        "SELECT a.variant, a.bytes, a.device, p.kind, c.api FROM allocations a "
        "LEFT JOIN objects p ON p.id = a.parent_id LEFT JOIN calls c ON c.id = a.destroyed_call_id"
    ) == [
        ("device", 1024, 0, None, "cuMemFree_v2"),
        ("device", 1024, 0, None, "cuMemFree_v2"),
        ("pitched", 10 * pitch, 0, None, "cuMemFree_v2"),
        ("pinned", 3000, None, None, "cuMemFreeHost"),
        ("registered", 8192, None, None, "cuMemHostUnregister"),
        ("pool", 5000, 0, "pool", "cuMemFreeAsync"),
        ("pool", 6000, 0, "pool", "cuMemFreeAsync"),
        ("global", 256, 0, "module", "cuModuleUnload"),
        ("mapped", 2 << 20, 0, "physical", "cuMemUnmap"),
        ("mapped", 2 << 20, 0, "physical", "cuMemUnmap"),
    ]
    assert trace.value("SELECT count(DISTINCT parent_id) FROM allocations WHERE variant = 'mapped'") == 1
    assert trace.value("SELECT name FROM allocations WHERE variant = 'global'") == "table"
    tokens = "SELECT kind, length(token) FROM shares JOIN objects o ON o.id = object_id"
    assert trace.rows(tokens) == [("allocation", 128), ("event", 128)]
    assert trace.report()["findings"] == []


def test_ipc_handles_link_two_processes(bench):
    trace = bench.record("process", "shares_memory")
    assert trace.rows(
        "SELECT theirs.kind, ours.variant FROM shares opened JOIN shares exported USING (token) "
        "JOIN objects theirs ON theirs.id = opened.object_id AND theirs.variant = 'ipc' "
        "JOIN objects ours ON ours.id = exported.object_id AND ours.process_id <> theirs.process_id ORDER BY 1"
    ) == [("allocation", "device"), ("event", "created")]
    assert trace.rows(
        "SELECT a.variant, a.bytes >= 1024, a.device, destroyed_call_id > 0 FROM memsets "
        "JOIN allocations a ON a.id = allocation_id"
    ) == [("ipc", 1, 0, 1)]


def test_copies_and_memsets(bench):
    trace = bench.record("decoding", "copies")
    assert trace.rows("SELECT bytes, source_class, target_class, asynchronous FROM copies ORDER BY bytes") == [
        (1, "pageable", "device", 0),
        (2, "device", "pinned", 1),
        (3, "device", "device", 0),
        (4, "pinned", "device", 0),
        (5, "device", "pageable", 1),
        (6, "device", "device", 0),
        (7, "pinned", "array", 0),
        (8, "array", "pageable", 0),
        (9, "pageable", "pinned", 0),
        (11, "device", "device", 1),
        (12, "pinned", "device", 1),
        (48, "pinned", "device", 0),
        (64, "device", "pageable", 1),
    ]
    assert trace.rows(
        "SELECT width, height, source_pitch, target_pitch, target_address - address "
        "FROM copies c JOIN allocations a ON a.id = target_object_id WHERE c.bytes = 48"
    ) == [(16, 3, 32, 64, 2 * 64 + 8)]
    assert trace.rows(
        "SELECT depth, source_address - address FROM copies c JOIN allocations a ON a.id = source_object_id "
        "WHERE c.bytes = 64"
    ) == [(2, 4 * 32)]
    assert trace.rows("SELECT width, height, pitch, value, class FROM memsets") == [
        (10, 1, None, 1, "device"),
        (40, 1, None, 2, "device"),
        (8, 2, 64, 3, "device"),
        (20, 1, None, 4, "pinned"),
    ]
    assert trace.value("SELECT gpu_ns FROM copies WHERE bytes = 3") > 0


def test_launches(bench):
    trace = bench.record("decoding", "launches")
    assert trace.column("SELECT kernel FROM launches") == ["fill", "fill", "add", "scale", "nothing", "narrow", "spin"]
    shape = "SELECT grid_x, grid_y, grid_z, block_x, block_y, block_z, dynamic_shared FROM launches WHERE kernel = ?"
    assert trace.rows(shape, "nothing") == [(2, 3, 4, 5, 6, 7, 128)]
    assert trace.rows("SELECT signature, parameters, registers > 0, static_shared FROM kernels WHERE name = 'add'") == [
        ("add(unsigned int const*, unsigned int const*, unsigned int*, unsigned int)", "0:8,8:8,16:8,24:4", 1, 0)
    ]
    pointers = (
        "SELECT parameter, argument_offset, embedded, p.address - a.address FROM launch_pointers p "
        "JOIN launches USING (call_id) JOIN allocations a ON a.id = allocation_id WHERE kernel = ?"
    )
    assert trace.rows(pointers, "add") == [(0, 0, 0, 0), (1, 8, 0, 64), (2, 16, 0, 0)]
    assert trace.rows(pointers, "scale") == [(0, 8, 1, 0), (0, 16, 1, 0)]
    assert trace.column("SELECT function FROM host_functions") == ["on_host"]
    assert trace.rows("SELECT op, value, bytes FROM memory_ops") == [("write", 9, 4), ("wait", 9, 4)]
    assert trace.rows("SELECT sizes, strides, box, allocation_id > 0 FROM tensor_maps") == [("16,8", "64", "8,4", 1)]


def test_gpu_times_are_on_the_calls_clock(bench):
    trace = bench.record("decoding", "launches")
    [(start, duration, queue, launched)] = trace.rows(
        "SELECT g.start_ns, g.duration_ns, queue, c.start_ns FROM gpu_activities g JOIN calls c ON c.id = call_id "
        "WHERE kernel = 'spin'"
    )
    finished = trace.value("SELECT start_ns + duration_ns FROM calls WHERE api = 'cuMemcpyDtoH_v2'")
    assert duration >= 4_990_000
    assert queue is not None
    assert launched - 100_000 < start < start + duration < finished + 100_000
    assert trace.value("SELECT count(*) FROM launches WHERE gpu_ns IS NULL") == 0


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"flags": ["--no-timing"]}, "switched off"), ({"env": {"CUAUDIT_CUPTI": "absent.so"}}, "CUPTI was not found")],
)
def test_audit_goes_on_without_gpu_times(bench, options, reason):
    trace = bench.record("decoding", "launches", **options)
    assert trace.rows("SELECT count(*), count(gpu_ns) FROM launches") == [(7, 0)]
    assert reason in trace.blind_spots()
    assert "8 of 8 launches, copies and memsets have no GPU time" in bench.cuaudit("stats", trace.path).stdout


NODES = "SELECT type, line FROM graph_nodes n LEFT JOIN calls c ON c.id = origin_call_id WHERE call_id = ?"


def test_captured_graph(bench):
    trace = bench.record("decoding", "captured_graph")
    instantiation = trace.value("SELECT id FROM calls WHERE action = 'graph_instantiate'")
    kinds = ["allocate", "kernel", "memset", "copy", "free"]
    assert trace.rows(NODES, instantiation) == [(kind, at(f"{kind} node")) for kind in kinds]
    edges = trace.rows("SELECT from_position, to_position FROM graph_edges")
    assert sorted(edges) == [(0, 1), (0, 2), (1, 3), (2, 3), (3, 4)]
    assert trace.value("SELECT count(*) FROM calls WHERE capture_id") == 9
    assert trace.column("SELECT kernel FROM gpu_activities WHERE kind = 'kernel' AND graph_node") == ["fill"] * 3
    assert trace.rows("SELECT bytes, destroyed_call_id FROM allocations WHERE variant = 'graph'") == [(1024, None)]


def test_built_graph_keeps_its_origins_through_nesting_and_cloning(bench):
    trace = bench.record("decoding", "built_graph")
    whole = [("child", at("child node")), ("kernel", at("inner node")), ("kernel", at("last node"))]
    calls = dict(trace.rows("SELECT action, id FROM calls"))
    assert trace.rows(NODES, calls["graph_instantiate"]) == trace.rows(NODES, calls["graph_update"]) == whole
    assert trace.rows(NODES, calls["graph_patch"]) == whole[2:]
    parents = trace.column("SELECT parent_position FROM graph_nodes WHERE call_id = ?", calls["graph_instantiate"])
    assert parents == [None, 0, None]


def test_nvtx_ranges_and_names(bench):
    trace = bench.record("decoding", "ranges")
    assert trace.rows(
        "SELECT r.name, r.kind, r.domain, p.name FROM ranges r LEFT JOIN ranges p ON p.id = r.parent_id "
        "WHERE r.end_ns >= r.start_ns"
    )[:5] == [
        ("outer", "nested", None, None),
        ("free", "free", None, "outer"),
        ("innér", "nested", None, "outer"),
        ("registered", "nested", "library", "innér"),
        ("mark", "mark", None, "registered"),
    ]
    enclosing = "SELECT name FROM calls c JOIN ranges r ON r.id = range_id WHERE api = ? AND result = 0"
    assert trace.value(enclosing, "cuLaunchKernel") == "innér"
    assert trace.value(enclosing, "cuStreamSynchronize") == "registered"
    assert trace.column("SELECT name FROM streams") == ["upload"]


def test_queries_are_counted_not_logged(bench):
    trace = bench.record("misuse", "handled_failures")
    counts = dict(trace.rows("SELECT api, count FROM call_counts"))
    assert (counts["cuCtxSetCurrent"], counts["cuStreamQuery"]) == (1, 1)
    assert trace.count("cuCtxSetCurrent") == trace.count("cuStreamQuery") == 0
    assert trace.count("cuDeviceGetAttribute") == 1
