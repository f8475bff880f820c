"""Following PyTorch's caching allocator, through stand-ins for its two libraries that Python loads locally."""

import subprocess

import pytest
from e2e.test_kills import replace_collector
from e2e.test_python import install, record
from harness import PROJECT, Trace, change, find_python, line_of, preloaded, sites, wait_until

pytestmark = pytest.mark.standin

SCRIPT = PROJECT / "tests/programs/python/tensors.py"
CHURNS = 50_000


def at(mark):
    return line_of(mark, SCRIPT)


@pytest.mark.parametrize("bare", [False, True], ids=["run", "bare"])
def test_each_tensor_has_its_bounds_life_and_line(bench, bare):
    trace = record(bench, SCRIPT, "lives", bare=bare)
    assert trace.process.stdout == "8 1088\n"
    tensors = trace.rows(
        "SELECT t.address - a.address, t.bytes, t.line, end_ns IS NULL, (SELECT count(*) FROM calls m "
        "    WHERE action = 'memset' AND m.start_ns BETWEEN t.start_ns AND coalesce(t.end_ns, m.start_ns)) "
        "FROM tensors t JOIN allocations a ON a.id = t.allocation_id ORDER BY t.id"
    )
    assert tensors == [(0, 1024, at("kept"), 1, 4), *[(1024, 2048, at("passing"), 0, 1)] * 3]
    assert trace.report()["summary"]["operations"] == 3 + 4  # To start and allocate, and the fills.


def test_tensors_on_the_cpu_reach_pytorch_and_start_no_recording(bench):
    assert record(bench, SCRIPT, "only_on_the_cpu", bare=True).process.stdout == "2 0\n"
    assert bench.files() == ["site-packages"]


def words_of(finding):
    return " ".join([finding["message"], finding["fix"], *finding["details"]])


def creation_of(finding):
    [site] = [site for site in finding["sites"] if site["role"] == "created"]
    return site["label"], site["line"]


@pytest.mark.parametrize(("how", "is_reuse"), [("alive", False), ("freed", True)])
def test_race_names_the_tensor_and_says_reuse_only_if_it_was_freed(bench, how, is_reuse):
    [finding] = record(bench, SCRIPT, "overwrite", how).alarms()
    assert (finding["rule"], finding["severity"]) == ("stream-race", "error")
    assert "at offset 1024 of a tensor of 2.0 KiB" in words_of(finding)
    assert creation_of(finding) == ("the tensor was allocated here", at("first"))
    assert ("reuse" in words_of(finding), "record_stream" in words_of(finding)) == (is_reuse, is_reuse)


def test_a_tensor_may_be_freed_while_its_work_is_queued(bench):
    assert record(bench, SCRIPT, "overwrite", "after_a_wait").alarms() == []


@pytest.mark.parametrize(("target", "rules"), [("alive", ["stream-race"]), ("freed", [])])
def test_word_in_a_structure_counts_only_if_it_points_at_a_tensor(bench, target, rules):
    assert [finding["rule"] for finding in record(bench, SCRIPT, "word_in_a_structure", target).alarms()] == rules


def test_a_graph_uses_the_tensors_of_its_capture(bench):
    [finding] = record(bench, SCRIPT, "captured_word").alarms()
    assert creation_of(finding) == ("the tensor was allocated here", at("captured"))


def test_a_graph_over_a_freed_tensor_names_its_new_owner(bench):
    [finding] = record(bench, SCRIPT, "replay_over", "freed").alarms()
    marks = {"replay": "replay", "capture": "filled", "created": "scratch", "free": "before the free", "owner": "owner"}
    assert (finding["rule"], sites(finding)) == ("use-after-free", [(role, at(mark)) for role, mark in marks.items()])


def test_tensors_that_pile_up_are_blamed_on_their_line(bench):
    trace = record(bench, SCRIPT, "history", "kept")
    [finding] = trace.alarms()
    assert (finding["rule"], sites(finding)) == ("memory-growth", [("created", at("loss"))])
    assert finding["bytes"] == trace.report()["summary"]["peak_tensor_bytes"] == 24 * 48 * 1024


def test_another_process_at_the_same_addresses_does_not_use_the_tensors(bench):
    twice = ["/bin/sh", "-c", '"$@" && "$@"', "sh", find_python("3.12")[0], SCRIPT, "history", "kept"]
    trace = bench.record(*install(bench), *twice)
    first, second = trace.column("SELECT min(address) FROM tensors GROUP BY process_id")
    later = "(SELECT max(id) FROM raw_processes)"
    change(
        trace.path,
        f"UPDATE raw_tensors SET address = address + {first - second} WHERE process_id = {later};"
        f"UPDATE raw_pointers SET address = address + {first - second} "
        f"WHERE allocation_id IN (SELECT id FROM raw_objects WHERE process_id = {later})",
    )
    [finding] = trace.findings("memory-growth")
    assert finding["count"] == 2 * 24


@pytest.mark.parametrize("scenario", [("replay_over", "alive"), ("replay_over", "own_pool"), ("history", "freed")])
def test_tensors_that_live_as_long_as_they_should_get_no_finding(bench, scenario):
    assert record(bench, SCRIPT, *scenario).alarms() == []


@pytest.mark.parametrize(("offset", "severities"), [(1024, ["warning"]), (2048, [])])
def test_operand_of_unknown_size_reaches_to_the_end_of_its_tensor(bench, offset, severities):
    bench.shim = bench.build / "tests/libcuaudit.so"
    trace = record(bench, SCRIPT, "workspace", offset, bare=True)
    assert [finding["severity"] for finding in trace.alarms()] == severities


@pytest.mark.parametrize(("offset", "is_needless"), [(1024, False), (2048, True)])
def test_advice_takes_a_kernel_to_reach_all_of_its_tensor_and_no_more(bench, offset, is_needless):
    trace = record(bench, SCRIPT, "wait_for_neighbour", offset, flags=["--no-timing"])
    assert bool(trace.findings("false-dependency")) == is_needless


def test_window_keeps_the_tensors_that_were_alive_in_it(bench):
    trace = record(bench, SCRIPT, "window", flags=["--profiler-range"])
    assert trace.column("SELECT line FROM tensors ORDER BY id") == [at("before"), at("spanning"), at("inside")]


def test_trim_keeps_the_tensors_of_the_calls_that_it_keeps(bench):
    trace = record(bench, SCRIPT, "long_run", flags=["--max-size", "4M"], env={"STANDIN_SLEEP": 0})
    fills = trace.value("SELECT count(*) FROM memsets")
    assert 0 < fills <= trace.value("SELECT count(*) FROM tensors WHERE bytes = 512") <= fills + 1 < CHURNS
    assert trace.column("SELECT line FROM tensors WHERE end_ns IS NULL") == [at("lasting")]


def test_next_collector_goes_on_with_the_live_tensors(bench):
    command = [*install(bench), find_python("3.12")[0], SCRIPT, "long_run"]
    process = bench.start(*command, env=preloaded(bench) | {"STANDIN_SLEEP": 0}, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    wait_until(lambda: list((bench.folder / "trace.db-spool").glob("*.state")))
    replace_collector(bench)
    process.communicate("\n")
    trace = Trace(bench, bench.folder / "trace.db")
    assert trace.report()["summary"]["complete"]
    counts = trace.rows("SELECT bytes, count(*), count(end_ns), count(line) FROM tensors GROUP BY bytes")
    assert counts == [(512, CHURNS, CHURNS, CHURNS), (1024, 2, 1, 2)]


@pytest.mark.parametrize(("function", "rules"), [("ncclMemAlloc", ["stream-race"]), ("ncclCommInit", [])])
def test_memory_from_nccls_public_allocator_is_the_programs(bench, function, rules):
    assert [finding["rule"] for finding in record(bench, SCRIPT, "nccl", function).alarms()] == rules
