"""What --light estimates between its spells, held against what the default mode measures."""

import pytest
from e2e.test_light import light
from e2e.test_ranks import waiting_job
from harness import change
from jobs import record_ranks, together

pytestmark = pytest.mark.standin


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


def both_modes(bench, scenario, offset_ms):
    bench.environment["OFFSET_MS"] = str(offset_ms)
    return light(bench, "spells", scenario, spell="100ms"), bench.record("spells", scenario)


@pytest.mark.usefixtures("virtual_clock")
@pytest.mark.parametrize("offset_ms", [0, 270])
@pytest.mark.parametrize("scenario", ["loss_in_set_up", "rare_lines", "late_loop", "host_runs_ahead", "long_steps"])
def test_light_counts_each_loss_as_often_as_it_happens(bench, scenario, offset_ms):
    ours, theirs = (trace.report() for trace in both_modes(bench, scenario, offset_ms))
    [our_phase], [their_phase] = ours["summary"]["phases"], theirs["summary"]["phases"]
    assert our_phase["step_ns"] == pytest.approx(their_phase["step_ns"], rel=0.02)
    # Steps that are nearly as long as a spell are counted only once three lie between two spells.
    assert 0 <= their_phase["steps"] - our_phase["steps"] <= (5 if scenario == "long_steps" else 0)
    assert ours["summary"]["saving_ns"] == pytest.approx(theirs["summary"]["saving_ns"], rel=0.1)
    assert all(finding["count"] > 0 for finding in ours["findings"])
    for wanted in theirs["findings"]:
        if (wanted.get("saving_ns") or 0) > 10**7:
            [found] = (finding for finding in ours["findings"] if finding["rule"] == wanted["rule"])
            assert found["saving_ns"] == pytest.approx(wanted["saving_ns"], rel=0.1)
            assert found["count"] == pytest.approx(wanted["count"], rel=0.1)


@pytest.mark.usefixtures("virtual_clock")
def test_light_takes_a_program_to_be_only_as_busy_as_its_launches_make_it(bench):
    traces = both_modes(bench, "busy_then_idle", 0)
    [ours], [theirs] = (trace.report()["summary"]["phases"] for trace in traces)
    assert ours["busy_share"] == pytest.approx(theirs["busy_share"], rel=0.05)
    assert max(ours["idle_ns"], key=ours["idle_ns"].get) == "host_code"
    assert "cover only the spells of --light" in bench.cuaudit("stats", traces[0].path).stdout


@pytest.mark.usefixtures("virtual_clock")
@pytest.mark.parametrize(
    ("scenario", "steps", "overlap_ms"),
    [
        ("stalls_in_one_spell", 1500, 10),
        ("slower_half", 1100, 250),
        ("loops_share_lines", 220, 20),
        ("few_steps_in_a_spell", 100, 1200),
    ],
)
def test_light_estimates_each_part_of_a_run_from_a_spell_that_is_like_it(bench, scenario, steps, overlap_ms):
    """Without its wait, each step could overlap its kernel with its host code, and would save some microseconds."""
    saving_ms = light(bench, "spells", scenario, spell="100ms").report()["summary"]["saving_ns"] / 1e6
    assert 0.85 * overlap_ms < saving_ms < 1.15 * overlap_ms + steps * 0.01


@pytest.mark.usefixtures("virtual_clock")
def test_light_says_when_its_spells_are_too_short_for_the_steps(bench):
    assert "CUAUDIT_SPELL" not in light(bench, "spells", "few_steps_in_a_spell", spell="100ms").blind_spots()
    trace = light(bench, "spells", "too_few_steps_in_a_spell", spell="100ms")
    assert "CUAUDIT_SPELL" in trace.blind_spots()
    assert [finding["saving_ns"] for finding in trace.findings("redundant-sync")] == [None]


@pytest.mark.usefixtures("virtual_clock")
@pytest.mark.parametrize("scenario", ["kernels_get_shorter", "kernels_get_longer_in_a_backlog"])
def test_light_corrects_its_gpu_times_by_what_the_host_sees(bench, scenario):
    ours, theirs = (bench.json("stats", trace.path) for trace in both_modes(bench, scenario, 0))
    assert ours["span_ns"] == pytest.approx(theirs["span_ns"], rel=0.01)
    assert ours["phases"][0]["busy_share"] == pytest.approx(theirs["phases"][0]["busy_share"], abs=0.1)


def test_a_stragglers_saving_is_estimated_between_the_spells(bench):
    """The ranks run in turn, so their spells would not agree. The traces are given one that ends after six steps."""
    traces = record_ranks(bench, waiting_job("(1,)", "1 if rank else 21"))
    seventh = "(SELECT start_ns FROM calls WHERE api = 'ncclAllReduce' ORDER BY id LIMIT 1 OFFSET 6)"
    for trace in traces:
        change(
            trace.path,
            f"INSERT INTO raw_gaps (process_id, kind, time_ns, count, reason) VALUES (1, 'untimed', {seventh}, 0, '');"
            f"DELETE FROM raw_activities WHERE call_id IN (SELECT id FROM calls WHERE start_ns >= {seventh})",
        )
    [finding] = together(traces).findings("straggler")
    starts = traces[0].column("SELECT start_ns FROM calls WHERE api = 'ncclAllReduce' ORDER BY id")
    assert finding["count"] == 5
    assert finding["saving_ns"] == pytest.approx(100e6 * (starts[-1] - starts[0]) / (starts[5] - starts[0]), rel=0.02)
