"""The options that make recording cheaper: --light, --whole-graphs, and the time outside a window."""

import pytest
from e2e.test_servers import FAST, race_lines

pytestmark = pytest.mark.standin


def light(bench, *command, spell):
    return bench.record(*command, flags=["--light"], env={"CUAUDIT_SPELL": spell}, name="light.db")


@pytest.mark.usefixtures("virtual_clock")
def test_light_estimates_what_the_default_mode_measures(bench):
    bench.environment["LONG"] = "1"
    whole, trace = bench.record("waste", "training"), light(bench, "waste", "training", spell="100ms")
    timed, launches = trace.rows("SELECT count(gpu_ns), count(*) FROM launches")[0]
    assert launches == whole.value("SELECT count(*) FROM launches")
    assert 0.1 < timed / launches < 0.5
    [ours], [theirs] = (each.report()["summary"]["phases"] for each in (trace, whole))
    for figure in ("steps", "step_ns", "busy_share"):
        assert ours[figure] == pytest.approx(theirs[figure], rel=0.15)
    [ours], [theirs] = trace.findings("host-stall"), whole.findings("host-stall")
    assert ours["saving_ns"] == pytest.approx(theirs["saving_ns"], rel=0.25)
    assert ours["step_saving_ns"] == pytest.approx(theirs["step_saving_ns"], rel=0.25)
    assert "estimates" in trace.blind_spots()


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


def test_a_spoiled_capture_does_not_keep_cupti_resting(bench):
    trace = bench.record("server", "launches=3", "spoil", "start", "launches=20", flags=["--profiler-range"])
    assert trace.rows("SELECT count(*), count(gpu_ns) FROM launches") == [(20, 20)]


def test_a_window_opens_with_a_spell(bench):
    commands = ["launches=3", "sleep=700", "start", "launches=1"]
    trace = bench.record("server", *commands, flags=["--light", "--profiler-range"], env={"CUAUDIT_SPELL": "20ms"})
    assert trace.value("SELECT count(gpu_ns) FROM launches") == 1
