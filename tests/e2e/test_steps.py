"""A run's steps, the verdict on its time, and advice on runs of any length. The scenarios are in programs/waste.c."""

import re

import pytest
from harness import change, line_of, sites

pytestmark = [pytest.mark.standin, pytest.mark.usefixtures("virtual_clock")]

MS = 1_000_000


def at(mark):
    return line_of(mark, "waste.c")


@pytest.mark.parametrize("flags", [[], ["--no-timing"]], ids=["timed", "untimed"])
def test_step_is_neither_a_layer_nor_the_period_of_logging(bench, flags):
    trace = bench.record("waste", "training", flags=flags)
    [phase] = trace.report()["summary"]["phases"]
    own_ns = float(re.search(r"step_ms=([\d.]+)", trace.process.stdout)[1]) * MS
    assert (phase["steps"], phase["warm_up_steps"], phase["name"]) == (50, 1, f"waste.c:{at('training')}")
    assert phase["step_ns"] == pytest.approx(own_ns, rel=0.02)
    assert (phase["busy_share"] is None) == bool(flags)


def test_report_and_stats_open_with_the_verdict(bench):
    trace = bench.record("waste", "training")
    verdict = (
        r"time: 50 steps of 4\.\d ms, after 1 to warm up; GPU busy 2\d%; "
        rf"the rest is 3\.0 ms in host code before waste.c:{at('training')}"
    )
    assert re.match(verdict, trace.process.stderr)
    assert re.match(verdict, bench.cuaudit("stats", trace.path).stdout)
    assert "Time: 50 steps of 4" in bench.cuaudit("report", trace.path, "--format", "markdown").stdout


def test_busy_and_idle_add_up_to_the_step(bench):
    [phase] = bench.record("waste", "readback_every_step").report()["summary"]["phases"]
    idle_ns = sum(phase["idle_ns"].values())
    assert idle_ns + phase["busy_share"] * phase["step_ns"] == pytest.approx(phase["step_ns"], rel=0.001)


def test_a_range_that_is_named_like_a_step_wins(bench):
    trace = bench.record("waste", "training")
    change(
        trace.path,
        "CREATE TEMP TABLE work AS SELECT call_id, (row_number() OVER () - 1) / 411 + 1 AS ten FROM launches;"
        "INSERT INTO raw_ranges (id, thread_id, kind, name, start_ns) "
        "    SELECT DISTINCT ten, 1, 'push', 'Step ' || ten, 0 FROM work;"
        "UPDATE raw_calls SET range_id = (SELECT ten FROM work WHERE call_id = id)",
    )
    [phase] = trace.report()["summary"]["phases"]
    assert phase["steps"] + phase["warm_up_steps"] == 6


def test_stats_give_time_by_the_users_line(bench):
    trace = bench.record("waste", "training")
    [first, *_] = bench.json("stats", trace.path)["lines"]
    assert (first["name"], first["count"]) == (f"waste.c:{at('training')} in training", 51)
    assert first["gpu_ns"] == pytest.approx(51 * MS, rel=0.01)


def test_diff_limits_step_time_and_idle_share(bench):
    old = bench.record("waste", "training", env={"FIXED": 1}, name="old.db").path
    new = bench.record("waste", "training").path
    for limit, status in [("step-time=10%", 1), ("step-time=3ms", 0), ("idle-share=5%", 1), ("idle-share=40", 0)]:
        figure = bench.json("diff", old, new, "--max-growth", limit, status=status)["figures"][limit.split("=")[0]]
        assert (figure["exceeds"], figure["new"] > figure["old"]) == (bool(status), True)


def test_limit_on_step_time_needs_steps(bench):
    trace = bench.record("waste", "needless_wait").path
    assert "no repeating steps" in bench.complaint("diff", trace, trace, "--max-growth", "step-time=10%")


def test_short_launches_are_told_to_use_a_graph(bench):
    trace = bench.record("waste", "short_launches")
    finding = trace.savings()[0]
    assert (finding["rule"], sites(finding)) == ("launch-bound", [("launch", at("layer"))])
    [phase] = trace.report()["summary"]["phases"]
    assert 0.5 < finding["step_share"] < 1 - phase["busy_share"]
    assert finding["step_saving_ns"] == pytest.approx(finding["step_share"] * phase["step_ns"], rel=0.01)
    assert re.search(r"= saves: [\d.]+ us a step \(\d+%\), [\d.]+ ms in all", trace.process.stderr)


def test_saving_leaves_out_the_shims_time_and_the_refill_of_the_caches(bench):
    trace = bench.record("waste", "short_launches")

    def saving_for_a_launch(shim_ns):
        change(trace.path, f"UPDATE raw_overheads SET duration_ns = {shim_ns}")
        return trace.savings()[0]["step_saving_ns"] / 21

    assert saving_for_a_launch(0) - saving_for_a_launch(1000) == pytest.approx(2000, rel=0.1)
    # With so little host code left, the refill is 22% of it.
    assert saving_for_a_launch(10_000) - saving_for_a_launch(11_000) == pytest.approx(780, rel=0.1)


def test_saving_leaves_out_more_under_a_framework_that_makes_many_queries(bench):
    trace = bench.record("waste", "short_launches")

    def saving_with(queries):
        query = "(SELECT min(api_id) FROM raw_call_counts JOIN raw_apis ON id = api_id WHERE action = 'query')"
        change(trace.path, f"UPDATE raw_call_counts SET count = {queries} * (api_id = {query})")
        return trace.savings()[0]["saving_ns"]

    assert saving_with(600) == saving_with(0)  # As the runtime's start makes.
    assert 0.75 < saving_with(10**9) / saving_with(0) < 0.95


def test_says_what_would_stop_the_capture(bench):
    [finding] = bench.record("waste", "short_launches", env={"READ": 1}).findings("launch-bound")
    assert sites(finding)[1:] == [("obstacle", at("obstacle"))]


def test_gpu_bound_program_is_told_so_and_gets_no_such_warning(bench):
    trace = bench.record("waste", "long_launches")
    assert "so the GPU's own work sets the pace" in trace.process.stderr.splitlines()[0]
    assert trace.findings("launch-bound") == []


def test_allocating_and_freeing_in_each_step_has_a_price(bench):
    trace = bench.record("waste", "buffer_for_each_step")
    change(  # The stand-in allocates at once. Here each such call takes 200 us.
        trace.path,
        "CREATE TEMP TABLE slow AS SELECT id FROM calls WHERE action IN ('allocate', 'free');"
        "UPDATE raw_calls SET start_ns = start_ns + 200000 * (SELECT count(*) FROM slow WHERE id < raw_calls.id),"
        "    duration_ns = duration_ns + 200000 * (id IN slow);"
        "UPDATE raw_activities SET start_ns = start_ns + 200000 * (SELECT count(*) FROM slow WHERE id < call_id)",
    )
    [finding] = trace.findings("implicit-sync")
    assert sites(finding) == [("free", at("churn")), ("created", at("churned"))]
    assert finding["saving_ns"] == pytest.approx(49 * 0.4 * MS, rel=0.05)


def test_advice_and_figures_cover_a_long_run_to_its_end(bench):
    if bench.sanitized:
        pytest.skip("too long")
    trace = bench.record("waste", "late_readbacks", bare=True)
    short = bench.record("waste", "late_readbacks", env={"SHORT": 1}, name="short.db")  # A hundredth of it.
    span = "SELECT max(start_ns + duration_ns) - min(start_ns) FROM raw_activities"
    report = trace.report()
    [finding] = [finding for finding in report["findings"] if finding["rule"] == "blocking-readback"]
    assert (finding["severity"], finding["sites"][0]["line"]) == ("warning", at("last phase"))
    assert finding["count"] == pytest.approx(200_000, abs=5)
    assert finding["saving_ns"] == pytest.approx(100 * short.findings("blocking-readback")[0]["saving_ns"], rel=0.1)
    assert sorted(phase["steps"] + phase["warm_up_steps"] for phase in report["summary"]["phases"]) == [
        pytest.approx(200_000, abs=5),
        pytest.approx(300_000, abs=5),
    ]
    stats = bench.json("stats", trace.path)
    assert (stats["span_ns"], stats["traced_ns"]) == (trace.value(span), pytest.approx(trace.value(span), rel=0.02))


def test_a_run_of_two_nanoseconds_gets_a_verdict(bench):
    trace = bench.record("server", "launches=1")
    change(trace.path, "UPDATE raw_activities SET duration_ns = 2")
    assert "GPU busy 100% of the 2 ns" in bench.cuaudit("report", trace.path).stdout
