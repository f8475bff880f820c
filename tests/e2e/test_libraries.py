"""A library call is recorded with its operands, and holds the calls that it makes. The libraries are stand-ins."""

import json
import os
import signal
import subprocess
import sys

import pytest
from harness import PROJECT, Trace, collectors_of, has_ended, line_of, preloaded, wait_until

FAMILY = """
    SELECT c.api, p.api FROM calls c LEFT JOIN nested_calls n ON n.call_id = c.id
    LEFT JOIN calls p ON p.id = n.parent_id
    WHERE c.layer = 'library' OR c.action IN ('launch', 'stream_sync', 'context_sync') ORDER BY c.id"""
FILL = [("toyFill", None), ("cuLaunchKernel", "toyFill")]
ORPHANS = "SELECT count(*) FROM nested_calls WHERE parent_id NOT IN (SELECT call_id FROM library_calls)"
WHOLE_FILLS = """
    SELECT count(*) FROM launch_pointers l JOIN nested_calls n USING (call_id)
    JOIN operands o ON o.call_id = n.parent_id
    WHERE o.address = l.address AND o.allocation_id = l.allocation_id"""
LONG_CALL_FILLS = 60_000


@pytest.fixture(autouse=True)
def with_toy_tables(bench):
    bench.shim = bench.build / "tests/libcuaudit.so"


def record(bench, program, scenario, **options):
    trace = bench.record(program, scenario, bare=True, **options)
    assert trace.process.stdout.endswith("ok\n")
    return trace


def start(bench, scenario, **env):
    process = bench.start(bench.programs / "toy_user", scenario, env=preloaded(bench) | env, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    return process, Trace(bench, bench.folder / "trace.db")


@pytest.mark.parametrize(
    ("scenario", "env", "expected"),
    [
        ("loop_inside_a_call", {"ONCE": 1}, []),
        ("loop_inside_a_call", {}, [5]),
        ("loop_after_a_jump", {}, [5]),
        ("loops_inside_two_calls", {}, []),
        ("layers_that_begin_alike", {}, [5]),
    ],
)
def test_loop_inside_one_call_makes_no_steps(bench, scenario, env, expected):
    phases = record(bench, "toy_user", scenario, env=env).report()["summary"]["phases"]
    assert [phase["steps"] + phase["warm_up_steps"] for phase in phases] == expected


@pytest.mark.parametrize(
    ("program", "scenario"), [("toy_user", "sum"), ("toy_loader", "by_dlsym"), ("toy_loader", "local")]
)
def test_every_route_gives_calls_streams_and_operands(bench, program, scenario):
    trace = record(bench, program, scenario)
    assert trace.rows(FAMILY) == [*FILL, *FILL, ("toyAdd", None), ("cuLaunchKernel", "toyAdd"), ("toyMix", None)]
    buffer, total = trace.column("SELECT id FROM allocations WHERE variant = 'device' ORDER BY id")
    assert trace.rows("SELECT name, access, bytes, allocation_id FROM operands ORDER BY call_id, item") == [
        ("out", "write", 1024, buffer),
        ("out", "write", 512, total),
        ("in", "read", 512, buffer),
        ("sum", "read", 512, total),
        ("sum", "write", 512, total),
    ]
    stream = trace.value("SELECT id FROM streams WHERE variant = 'created'")
    assert trace.column("SELECT stream_id FROM library_calls ORDER BY call_id") == [stream, stream, stream, None]
    assert trace.rows("SELECT api, count FROM call_counts WHERE layer = 'library'") == [("toySetStream", 1)]
    assert trace.alarms() == []


@pytest.mark.parametrize("variable", ["CUAUDIT_ALL_CALLS", "CUAUDIT_EXACT", "CUAUDIT_HOST_RACES", "CUAUDIT_LABEL"])
def test_library_calls_nest(bench, variable):
    trace = record(bench, "toy_user", "nested", env={variable: 1})
    assert trace.rows(FAMILY) == [
        *FILL,
        ("toyFillAndSend", None),
        ("toyFill", "toyFillAndSend"),
        ("cuLaunchKernel", "toyFill"),
        ("cuStreamSynchronize", "toyFillAndSend"),
        ("toynet_send", "toyFillAndSend"),
        ("toyNest", None),
        ("toyNest", "toyNest"),
        ("toyFill", "toyNest"),
        ("cuLaunchKernel", "toyFill"),
        ("cuCtxSynchronize", None),
    ]
    outside_parent = """
        SELECT count(*) FROM nested_calls n JOIN calls c ON c.id = n.call_id JOIN calls p ON p.id = n.parent_id
        WHERE NOT (p.id < c.id AND p.start_ns <= c.start_ns
                   AND c.start_ns + c.duration_ns <= p.start_ns + p.duration_ns)"""
    assert trace.value(outside_parent) == 0
    assert trace.value("SELECT line FROM library_calls ORDER BY call_id LIMIT 1") == line_of("fill", "toy_user.c")
    assert trace.rows("SELECT access, bytes FROM operands WHERE name = 'workspace'") == [("write", None)]
    assert trace.alarms() == []


@pytest.mark.parametrize(
    ("scenario", "marks"), [("race_in_the_middle", {"fill", "middle"}), ("race_in_a_graph", {"fill"})]
)
def test_operands_prove_a_race_of_the_calls_kernel(bench, scenario, marks):
    [race] = record(bench, "toy_user", scenario).alarms()
    assert (race["rule"], race["severity"]) == ("stream-race", "error")
    lines = {frame["line"] for site in race["sites"] if site["role"] == "write" for frame in site["stack"]}
    assert {line_of(mark, "toy_user.c") for mark in marks} <= lines


@pytest.mark.parametrize("scenario", ["shared_input", "streams_inside_a_call"])
def test_reads_other_bytes_and_a_librarys_own_streams_are_no_race(bench, scenario):
    assert record(bench, "toy_user", scenario).alarms() == []


def test_stats_count_each_moment_once(bench):
    trace = record(bench, "toy_user", "nested")
    outermost = trace.value("SELECT sum(duration_ns) FROM calls WHERE id NOT IN (SELECT call_id FROM nested_calls)")
    assert sum(row["host_ns"] or 0 for row in bench.json("stats", trace.path)["calls"]) == outermost


def test_calls_past_the_depth_limit_are_counted(bench):
    trace = record(bench, "toy_user", "too_deep")
    assert trace.rows(FAMILY)[-2:] == [("cuLaunchKernel", "toyNest"), ("cuCtxSynchronize", None)]
    assert trace.count("toyNest") == 16
    assert dict(trace.rows("SELECT api, count FROM call_counts WHERE layer = 'library'")) == {
        "toyNest": 4,
        "toyFill": 1,
    }


def test_each_thread_has_its_own_parents(bench):
    trace = record(bench, "toy_user", "threads")
    threads = "SELECT DISTINCT c.thread_id = p.thread_id FROM nested_calls JOIN calls c ON c.id = call_id JOIN calls p"
    assert trace.column(f"{threads} ON p.id = parent_id") == [1]
    assert trace.value(WHOLE_FILLS) == 8 * 200
    assert trace.value("SELECT count(DISTINCT stream_id) FROM library_calls") == 8


def test_status_is_no_cuda_error(bench):
    trace = record(bench, "toy_user", "failing")
    statuses = [("toyFill", 700), ("toyFill", 700), ("toynet_send", 34), ("toyFill", 0)]
    assert trace.rows("SELECT api, status FROM library_calls ORDER BY call_id") == statuses
    assert trace.value("SELECT count(*) FROM failures") == 0
    assert trace.alarms() == []


def test_call_that_never_returns_is_in_the_trace(bench):
    process, trace = start(bench, "hanging")
    expected = [("toyNest", None), ("toyNest", None), ("toyFill", 0)]
    wait_until(lambda: trace.rows("SELECT api, status FROM library_calls ORDER BY call_id") == expected)
    process.kill()
    process.communicate()
    assert trace.despite_a_kill().alarms() == []
    assert trace.value("SELECT count(*) FROM operands WHERE name = 'function' AND allocation_id IS NULL") == 2
    [blocked] = trace.report()["blocked"]
    assert (blocked["site"]["call"], blocked["site"]["function"]) == ("toyNest", "hanging")
    assert trace.rows("SELECT api, status FROM library_calls ORDER BY call_id") == expected
    assert trace.value(WHOLE_FILLS) == 1


def test_call_left_by_a_longjmp_ends_at_the_next(bench):
    trace = record(bench, "toy_user", "jumping")
    assert trace.rows("SELECT status, parent_id IS NULL FROM library_calls ORDER BY call_id") == [
        (None, 1), (None, 0), (0, 1), (0, 0),
    ]  # fmt: skip
    assert trace.rows(FAMILY)[-1] == ("cuCtxSynchronize", None)


def test_child_returns_from_the_call_that_forked_it(bench):
    trace = record(bench, "toy_user", "forking")
    assert trace.rows("SELECT api, status FROM library_calls") == [("toyNest", 0)]


def test_process_without_cuda_is_not_recorded(bench):
    record(bench, "toy_user", "without_cuda")
    assert bench.files() == []


@pytest.mark.parametrize(("scenario", "calls"), [("two_releases", 6), ("reloading", 4), ("namesake", 0)])
def test_call_reaches_the_definition_that_it_would_without_the_shim(bench, scenario, calls):
    assert bench.execute(bench.programs / "toy_loader", scenario).stdout == "ok\n"
    assert record(bench, "toy_loader", scenario).value("SELECT count(*) FROM library_calls") == calls


def test_probing_finds_what_it_would_without_the_shim(bench):
    assert bench.execute(bench.programs / "toy_loader", "probing").stdout == "ok\n"
    record(bench, "toy_loader", "probing")


def test_weak_reference_to_an_absent_library_is_null_or_gets_its_status(bench):
    assert record(bench, "toy_loader", "weak_reference").process.stdout == "-1 -1 77\nok\n"


def test_window_keeps_the_parents_of_what_it_keeps(bench):
    trace = record(bench, "toy_user", "window", env={"CUAUDIT_PROFILER_RANGE": 1})
    around_the_edge = [("toyNest", None), ("toyFill", "toyNest"), ("cuLaunchKernel", "toyFill")]
    assert trace.rows(FAMILY) == [("toyFill", None), *around_the_edge, *FILL]
    assert trace.value(ORPHANS) == 0
    assert trace.alarms() == []


@pytest.mark.standin
def test_trim_keeps_the_parents_of_what_it_keeps(bench):
    trace = record(bench, "toy_user", "long_call", env={"CUAUDIT_MAX_SIZE": "4M", "STANDIN_SLEEP": 0})
    assert 0 < trace.value(WHOLE_FILLS) == trace.count("cuLaunchKernel") < LONG_CALL_FILLS
    assert trace.value(ORPHANS) == 0
    assert (
        trace.value("SELECT api FROM calls JOIN nested_calls ON id = parent_id ORDER BY call_id LIMIT 1") == "toyNest"
    )
    assert trace.alarms() == []


@pytest.mark.standin
def test_next_collector_goes_on_inside_a_library_call(bench):
    process, trace = start(bench, "long_call", STANDIN_SLEEP=0)
    wait_until(lambda: list((bench.folder / "trace.db-spool").glob("*.state")))
    [collector] = collectors_of(bench)
    os.kill(collector, signal.SIGKILL)
    wait_until(lambda: has_ended(collector))
    assert process.communicate("\n")[0] == "ok\n"
    [(outer, status)] = trace.rows("SELECT call_id, status FROM library_calls WHERE api = 'toyNest'")
    assert status == 0
    assert (
        trace.value("SELECT count(*) FROM library_calls WHERE parent_id = ? AND status = 0", outer) == LONG_CALL_FILLS
    )
    assert trace.value(WHOLE_FILLS) == trace.count("cuLaunchKernel") == LONG_CALL_FILLS
    assert trace.report()["summary"]["complete"]


HEAD = "library libx.so\nabsent 1\n"


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ("status f(void)", "x.table: a table needs a `library` line"),
        (HEAD + "status f(int)", "x.table:3: `int` is not a type and a name"),
        (HEAD + "status f(int n, ...)", "x.table:3: `...` is not a type and a name"),
        (HEAD + "status f(int call)", "x.table:3: a parameter cannot be named `call`"),
        (HEAD + "status f(void *p)\n    read: p, 1", "x.table:4: `read` is not one of"),
        (HEAD + "status f(void *p) counted\n    reads: p, 1", "x.table:4: a counted function cannot have `reads`"),
        (HEAD + "status f(void)\nstatus g|f(void)", "f has 2 rows"),
        (HEAD + "f", "x.table:3: not a heading"),
    ],
)
def test_bad_table_gets_a_clear_error(bench, table, complaint):
    (bench.folder / "x.table").write_text(table)
    done = bench.execute(sys.executable, "-B", PROJECT / "scripts/generate_libraries.py", ".", "x.table", status=1)
    assert done.stderr.startswith(complaint)


def test_timeline_names_library_calls_in_full(bench):
    trace = record(bench, "toy_user", "nested")
    events = json.loads(bench.cuaudit("export", "--format", "perfetto", trace.path).stdout)["traceEvents"]
    assert {"toyFill", "toyFillAndSend", "toyNest", "toynet_send"} <= {event["name"] for event in events}
