"""The options that make recording cheaper: --light, --whole-graphs, and the time outside a window."""

import pytest
from e2e.test_servers import FAST, at, race_lines
from harness import Trace, preloaded, wait_until

pytestmark = pytest.mark.standin


def light(bench, *command, spell):
    return bench.record(*command, flags=["--light"], env={"CUAUDIT_SPELL": spell}, name="light.db")


def test_run_says_that_all_calls_overrides_light(bench):
    assert "--light has no effect" in bench.record("server", flags=["--light", "--all-calls"]).process.stderr


def test_a_spell_that_is_no_time_is_named(bench):
    assert "spell was ignored, since '2 sek' is no such amount" in light(bench, "server", spell="2 sek").blind_spots()


def test_light_finds_the_same_races_and_errors_between_its_spells(bench):
    commands = ["server", *["steps=130", "sleep=2", "race", "refuse"] * 8]
    whole, trace = bench.record(*commands), light(bench, *commands, spell="1ms")
    assert trace.value("SELECT count(*) FROM gaps WHERE kind = 'untimed'") > 0
    assert trace.value("SELECT count(*) FROM gpu_activities WHERE call_id IS NULL OR graph_node") == 0
    assert race_lines(trace) == race_lines(whole) != []
    assert [(f["rule"], f["severity"], f["count"]) for f in trace.alarms()] == [
        (f["rule"], f["severity"], f["count"]) for f in whole.alarms()
    ]


def test_a_whole_graph_has_one_time(bench):
    by_node = bench.record("server", "wide_graph=3", env=FAST, name="nodes.db")
    trace = bench.record("server", "wide_graph=3", flags=["--whole-graphs"], env=FAST)
    assert by_node.value("SELECT count(call_id) FROM gpu_activities") == 1500
    assert trace.rows("SELECT kind, call_id > 0, duration_ns > 0 FROM gpu_activities") == [("graph", 1, 1)] * 3
    bench.cuaudit("report", trace.path, "--format", "html", "-o", "report.html")


def test_diff_sees_a_whole_graph_grow(bench):
    for name, replays in (("old.db", 1), ("new.db", 3)):
        trace = bench.record("server", f"wide_graph={replays}", flags=["--whole-graphs"], env=FAST, name=name)
    assert trace.column("SELECT name FROM options") == ["whole_graphs"]
    bench.cuaudit("diff", "old.db", "new.db", "--max-growth", "gpu-time=100%", status=1)
    assert "graphs as a whole" in bench.complaint("diff", "old.db", "new.db", "--max-growth", "kernel-time=10%")


@pytest.mark.parametrize("option", ["--light", "--whole-graphs"])
def test_a_graph_survives_the_end_of_the_programs_own_profiler(bench, option):
    assert bench.record("process", "graph_after_own_profiler", flags=[option]).process.stdout == "ok\n"


def test_a_hang_in_an_asynchronous_copy_shows_outside_a_window(bench):
    trace = Trace(bench, bench.folder / "trace.db")
    command = [bench.programs / "server", "ready", "launches=3", "hang_in_copy=30"]
    with bench.start(*command, env=preloaded(bench) | {"CUAUDIT_PROFILER_RANGE": "1"}) as server:
        server.stdout.readline()
        wait_until(lambda: trace.value("SELECT count(*) FROM calls WHERE line = ?", at("pageable reply")))
        [thread] = trace.report(status=2)["blocked"]
        server.kill()
    assert thread["site"]["line"] == at("pageable reply")


def test_work_outside_a_window_is_only_counted(bench):
    commands = ["launches=50", "start", "launches=7", "stop", "launches=30", "start", "launches=2"]
    trace = bench.record("server", *commands, flags=["--profiler-range"], env=FAST)
    assert trace.rows("SELECT count(*), count(gpu_ns) FROM launches") == [(9, 9)]
    assert trace.value("SELECT count FROM call_counts WHERE api = 'cuLaunchKernel'") == 49 + 29
    assert trace.column("SELECT kind FROM gaps ORDER BY time_ns") == ["paused", "resumed", "paused", "resumed"]


def test_a_retry_that_succeeds_after_the_window_still_counts(bench):
    [finding] = bench.record("server", "start", "retry", flags=["--profiler-range"]).findings("launch-config")
    assert finding["severity"] == "warning"


def test_a_start_beside_another_threads_stop_loses_no_wait(bench):
    trace = bench.record("server", "start_beside_stop=2000", flags=["--profiler-range"], env=FAST)
    assert trace.findings("stream-race") == []


@pytest.mark.parametrize("spoil", ["spoil", "spoil_default"])
def test_a_spoiled_capture_does_not_keep_cupti_resting(bench, spoil):
    trace = bench.record("server", "launches=3", spoil, "start", "launches=20", flags=["--profiler-range"])
    assert trace.rows("SELECT count(*), count(gpu_ns) FROM launches") == [(20, 20)]


def test_a_window_opens_with_a_spell(bench):
    commands = ["launches=3", "sleep=700", "start", "launches=1"]
    trace = bench.record("server", *commands, flags=["--light", "--profiler-range"], env={"CUAUDIT_SPELL": "20ms"})
    assert trace.value("SELECT count(gpu_ns) FROM launches") == 1
    assert "estimates" not in trace.blind_spots()
