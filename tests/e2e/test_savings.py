"""The rules on lost time, on a virtual clock. The scenarios are in programs/waste.c."""

import pytest
from harness import PROJECT, change, line_of, sites

pytestmark = [pytest.mark.standin, pytest.mark.usefixtures("virtual_clock")]

WASTE = {
    "needless_wait": ("false-dependency", "wait"),
    "wait_too_late": ("false-dependency", "wait"),
    "small_kernels_in_line": ("false-dependency", "second"),
    "default_stream": ("default-stream-barrier", "barrier"),
    "shared_queues": ("queue-aliasing", "queued"),
    "stalling_free": ("implicit-sync", "free"),
    "blocking_copy": ("implicit-sync", "blocking"),
    "device_wide_wait": ("over-sync", "device"),
    "sync_every_step": ("redundant-sync", "sync"),
    "readback_every_step": ("blocking-readback", "readback"),
    "pageable_batches": ("pageable-copy", "pageable"),
    "staged_copies": ("staged-peer-copy", "staged"),
}


def at(mark):
    return line_of(mark, "waste.c")


def of_rule(trace, rule):
    return [finding for finding in trace.savings() if finding["rule"] == rule]


@pytest.mark.parametrize("scenario", WASTE)
def test_waste_is_blamed_on_its_line_and_the_fix_silences_it(bench, scenario):
    rule, mark = WASTE[scenario]
    trace = bench.record("waste", scenario)
    assert [finding["sites"][0]["line"] for finding in of_rule(trace, rule)][:1] == [at(mark)]
    assert trace.alarms() == []
    fixed = bench.record("waste", scenario, env={"FIXED": 1}, name="fixed.db")
    assert [f for f in of_rule(fixed, rule) if f["sites"][0]["line"] == at(mark)] == []


def test_staged_copies_save_what_peer_access_gains(bench):
    trace = bench.record("waste", "staged_copies")
    fixed = bench.record("waste", "staged_copies", env={"FIXED": 1}, name="fixed.db")
    before, after = (bench.json("stats", one.path)["traced_ns"] for one in (trace, fixed))
    [finding] = of_rule(trace, "staged-peer-copy")
    assert (finding["count"], finding["saving_ns"]) == (16, pytest.approx(before - after, rel=0.2))


def test_devices_without_peer_access_get_no_advice(bench):
    assert bench.record("waste", "staged_copies", env={"STANDIN_PEERS": "none"}).findings("staged-peer-copy") == []


@pytest.mark.parametrize(
    "scenario",
    ["needed_wait", "needed_wait_for_an_inner_piece", "wait_behind_a_host_function", "wait_behind_a_collective",
     "wait_behind_a_global"],
)  # fmt: skip
@pytest.mark.parametrize("flags", [[], ["--no-timing"]], ids=["timed", "untimed"])
def test_wait_that_may_be_needed_is_not_simply_taken_out(bench, scenario, flags):
    findings = bench.record("waste", scenario, flags=flags).findings("false-dependency")
    waits = [finding for finding in findings if finding["sites"][0]["line"] == at("wait")]
    assert [finding["fix"] for finding in waits if "Record an event" not in finding["fix"]] == []
    assert waits == [] or "behind_a" not in scenario


def test_narrower_wait_names_the_work_to_wait_for(bench):
    finding = bench.record("waste", "wait_too_late").savings()[0]
    assert ("needed", at("early")) in sites(finding)
    assert (
        f"after kernel `fill` at waste.c:{at('early')}, and have kernel `add` at waste.c:{at('consumer')}"
        in finding["fix"]
    )
    assert (finding["unverified"], finding["conditional"]) == (True, False)


def test_kernels_that_fill_the_gpu_gain_nothing(bench):
    assert bench.record("waste", "full_kernels_in_line").findings("false-dependency") == []


def test_sync_that_another_stream_relies_on_becomes_an_event(bench):
    [finding] = of_rule(bench.record("waste", "sync_for_another_stream"), "redundant-sync")
    assert f"at waste.c:{at('step')}, and have kernel `add` at waste.c:{at('other')} wait" in finding["fix"]


@pytest.mark.parametrize(
    ("scenario", "conditional"),
    [("sync_every_step", False), ("sync_for_a_timer", True), ("sync_for_mapped_memory", True),
     ("sync_for_another_process", True), ("readback_every_step", True)],
)  # fmt: skip
def test_advice_is_conditional_where_the_host_may_use_the_result(bench, scenario, conditional):
    finding = bench.record("waste", scenario).savings()[0]
    assert finding["rule"] in ("redundant-sync", "blocking-readback")
    assert finding["conditional"] == conditional == any("conditional: " in detail for detail in finding["details"])


def at_line(trace, mark):
    return [finding for finding in trace.report()["findings"] if finding["sites"][0]["line"] == at(mark)]


def test_pinning_is_not_credited_with_the_time_that_another_process_held_the_gpu(bench):
    trace = bench.record("waste", "tiny_pageable_upload")
    copy = trace.value("SELECT id FROM calls WHERE line = ?", at("tiny"))
    change(
        trace.path,
        f"UPDATE raw_calls SET start_ns = start_ns + 5000000 WHERE id > {copy};"
        f"UPDATE raw_calls SET duration_ns = duration_ns + 5000000 WHERE id = {copy};"
        f"UPDATE raw_activities SET start_ns = start_ns + 5000000 WHERE call_id >= {copy}",
    )
    [finding] = at_line(trace, "tiny")
    assert (finding["severity"], (finding["saving_ns"] or 0) < 300_000) == ("note", True)


def test_small_copies_give_the_typical_size(bench):
    [finding] = bench.record("waste", "uneven_pieces").findings("small-copies")
    assert finding["message"].startswith("copies of about 1.0 KiB each ")


def test_small_copies_on_a_slow_host_save_their_calls_less_cuptis_share(bench):
    trace = bench.record("waste", "word_by_word")
    stretch = "start_ns = 10 * start_ns - 9 * (SELECT start_ns FROM raw_processes)"
    change(
        trace.path,
        f"UPDATE raw_calls SET {stretch}, duration_ns = 10 * duration_ns; UPDATE raw_activities SET {stretch};"
        "UPDATE raw_overheads SET duration_ns = 1000000",  # All the time between the calls is the shim's.
    )
    [finding] = trace.findings("small-copies")
    in_calls_ns = trace.value("SELECT sum(duration_ns) FROM calls WHERE action = 'copy'")
    assert finding["saving_ns"] == pytest.approx(0.63 * in_calls_ns, rel=0.05)


def test_small_uploads_that_only_recording_kept_apart_save_the_gpus_time_for_them(bench):
    """The calls' times are an H100's. On an H200, each upload of a bare series takes the GPU 2.6 us."""
    trace = bench.record("waste", "word_by_word")
    first_id, first_ns = trace.rows("SELECT min(id), min(start_ns) FROM calls WHERE action = 'copy'")[0]
    count = trace.value("SELECT count(*) FROM calls WHERE action = 'copy'")
    change(
        trace.path,
        f"UPDATE raw_calls SET start_ns = {first_ns} + 4000 * (id - {first_id}), duration_ns = 3200 "
        f"WHERE id >= {first_id};"
        f"UPDATE raw_activities SET start_ns = {first_ns} + 4000 * (call_id - {first_id}) + 5000, duration_ns = 1050 "
        f"WHERE call_id >= {first_id};"
        "UPDATE raw_overheads SET duration_ns = 800",
    )
    [finding] = trace.findings("small-copies")
    assert finding["saving_ns"] / count == pytest.approx(2600, rel=0.1)


def test_a_caveat_is_spelled_out_once(bench):
    text = bench.record("waste", "two_readbacks").process.stderr
    assert (text.count("= conditional: the host may use"), text.count("= conditional, as at ")) == (1, 1)


def test_wait_for_a_download_is_not_redundant(bench):
    assert at_line(bench.record("waste", "sync_for_a_pageable_download", flags=["--no-timing"]), "sync") == []


@pytest.mark.parametrize("scenario", ["sync_for_a_pageable_upload", "sync_after_a_free"])
def test_sync_is_conditional_although_the_driver_happened_to_wait_first(bench, scenario):
    [finding] = at_line(bench.record("waste", scenario, flags=["--no-timing"]), "sync")
    assert (finding["rule"], finding["conditional"]) == ("redundant-sync", True)


def test_sync_behind_kernels_is_unverified_in_one_stream_too(bench):
    [finding] = at_line(bench.record("waste", "sync_every_step"), "sync")
    assert finding["unverified"]
    assert "no mapped, managed or system memory" in " ".join(finding["details"])


def test_wait_for_an_interprocess_event_is_never_implied(bench):
    assert bench.record("waste", "wait_for_another_process").findings("redundant-sync") == []


@pytest.mark.parametrize("needed", [False, True])
def test_advice_is_for_the_processes_in_which_it_holds(bench, needed):
    trace = bench.record("waste", f"wait_that_{'one' if needed else 'no'}_process_needs")
    [finding], first = at_line(trace, "wait"), trace.value("SELECT pid FROM processes WHERE id = 1")
    assert finding["conditional"] == finding["fix"].endswith(f"Do so only for process {first}.") == needed
    assert ("holds in 1 of the 2 processes" in " ".join(finding["details"])) == needed


@pytest.mark.parametrize("order", [1, -1])
def test_advice_is_checked_against_the_other_traces(bench, order):
    traces = [bench.record("waste", name, name=f"{name}.db").path for name in ("needless_wait", "needed_wait")]
    findings = bench.json("report", *traces[::order])["findings"]
    assert [f["conditional"] for f in findings if f["sites"][0]["line"] == at("wait")] == [True]


def test_condition_of_a_later_process_is_kept(bench):
    [finding] = at_line(bench.record("waste", "sync_that_one_process_needs"), "sync")
    assert (finding["count"], finding["conditional"]) == (12, True)
    assert "nothing on the host needs" not in finding["message"]
    assert [site["role"] for site in finding["sites"]] == ["wait", "awaited"]


def test_default_stream_work_is_offered_only_the_place_that_was_checked(bench):
    [finding] = at_line(bench.record("waste", "default_stream"), "barrier")
    assert finding["fix"].startswith("Put this line's work in one non-blocking stream of its own. Record an event")


@pytest.mark.parametrize("scenario", ["first_launch_behind_a_value", "first_launch_behind_a_graph"])
def test_first_launch_that_waits_for_its_data_is_no_lazy_load(bench, scenario):
    assert bench.record("waste", scenario).findings("implicit-sync") == []


def test_repair_names_the_round_that_gives_the_saving(bench):
    trace = bench.record("waste", "two_buffers_in_turn")
    fixed = bench.record("waste", "two_buffers_in_turn", env={"FIXED": 1}, name="fixed.db")
    before, after = (bench.json("stats", one.path)["traced_ns"] for one in (trace, fixed))
    [finding] = trace.savings()
    produce, consume = (f"kernel `spin` at waste.c:{at(mark)}" for mark in ("produce", "consume"))
    assert f"Record an event after {produce}, and have {consume} wait for it." in finding["fix"]
    assert f"Record 2 events in turn after {consume}, and have {produce} wait for the oldest." in finding["fix"]
    assert finding["saving_ns"] == pytest.approx(before - after, rel=0.01)


def test_repair_goes_by_buffer_where_the_round_varies(bench):
    [finding] = bench.record("waste", "two_buffers_in_short_epochs").savings()
    assert "Record an event for each buffer after" in finding["fix"]


def test_line_in_several_streams_needs_a_new_one_for_each(bench):
    [finding] = bench.record("waste", "one_line_in_two_streams").savings()
    assert finding["fix"].endswith("of its own. Do that separately for each stream that the line uses now.")


@pytest.mark.parametrize("direction", ["upload", "download"])
def test_pinning_for_an_asynchronous_copy_is_conditional_without_a_figure_too(bench, direction):
    [finding] = bench.record("waste", f"sync_for_a_pageable_{direction}", flags=["--no-timing"]).findings(
        "pageable-copy"
    )
    assert finding["conditional"]
    assert [detail.endswith("until the copy is done") for detail in finding["details"]] == [True]


def test_merged_download_does_not_let_the_host_use_rows_before_they_arrive(bench):
    findings = bench.record("waste", "rows_used_one_by_one").findings("small-copies")
    assert sum(finding["saving_ns"] for finding in findings) < 5e6  # The host's work on the rows takes 48 ms.


def test_query_does_not_stand_in_for_the_sync_before_it(bench):
    [finding] = of_rule(bench.record("waste", "sync_before_a_query"), "redundant-sync")
    assert f"at waste.c:{at('step')}, and have kernel `add` at waste.c:{at('queried')} wait" in finding["fix"]


def test_query_that_happened_to_succeed_implies_no_sync(bench):
    assert bench.record("waste", "sync_after_a_lucky_query").findings("redundant-sync") == []


def test_sync_is_conditional_although_another_thread_waited_first(bench):
    findings = bench.record("waste", "sync_in_two_threads").findings("redundant-sync")
    assert [f["conditional"] for f in findings if f["sites"][0]["line"] == at("sync")] == [True]


@pytest.mark.parametrize(
    ("scenario", "reason"),
    [("kernels_for_another_process", "hands a buffer over"), ("timed_kernels", "timer"), ("timed_join", "timer")],
)
def test_work_that_leaves_a_later_wait_behind_is_conditional(bench, scenario, reason):
    [finding] = of_rule(bench.record("waste", scenario), "false-dependency")
    assert finding["conditional"]
    assert [reason in detail for detail in finding["details"] if detail.startswith("conditional: ")] == [True]


def test_line_with_several_streams_needs_an_event_in_each(bench):
    [finding] = of_rule(bench.record("waste", "syncs_before_a_gather"), "redundant-sync")
    assert finding["fix"].endswith(
        f"waste.c:{at('piece')} in each of its streams, and have kernel `add` at waste.c:{at('gather')} "
        "wait for them all."
    )


def test_kept_buffer_is_not_offered_to_other_streams(bench):
    [finding] = of_rule(bench.record("waste", "stalling_free"), "implicit-sync")
    assert "reuse it only in the stream that last used it" in finding["fix"]


@pytest.mark.parametrize(
    ("scenario", "marks"), [("readback_after_a_sync", ["sync", "late"]), ("two_readbacks", ["readback", "again"])]
)
def test_readback_behind_another_wait_is_found(bench, scenario, marks):
    trace = bench.record("waste", scenario)
    assert {finding["sites"][0]["line"] for finding in trace.savings()} == set(map(at, marks))
    assert trace.report()["summary"]["saving_ns"] == pytest.approx(5 * 8e6, rel=0.3)


@pytest.mark.parametrize("scenario", ["two_readbacks", "one_sync_hides_another", "busy_between_syncs"])
def test_slow_start_of_python_hides_neither_of_two_waits(bench, scenario):
    trace = bench.record("waste", scenario)

    def advice():
        return {finding["sites"][0]["line"] for finding in trace.savings()}, trace.report()["summary"]["saving_ns"]

    lines, total_ns = advice()
    change(trace.path, "UPDATE raw_frames SET module_id = NULL WHERE file LIKE '%waste.c'")  # As Python's frames are.
    assert (len(lines), advice()) == (2, (lines, pytest.approx(total_ns, rel=0.01)))


def test_too_many_dependencies_are_a_blind_spot(bench):
    trace = bench.record("waste", "host_functions_in_many_streams", bare=True)
    assert "too many dependencies" in trace.blind_spots()


def test_sync_before_a_texture_is_destroyed_stays(bench):
    findings = bench.record("waste", "sync_for_a_texture").findings("redundant-sync")
    assert [finding for finding in findings if finding["sites"][0]["line"] == at("sync")] == []


def test_work_that_one_free_drained_does_not_hold_the_next(bench):
    trace = bench.record("waste", "frees_after_one_kernel", flags=["--no-timing"])
    assert [finding["count"] for finding in trace.findings("implicit-sync")] == [1]


def test_implied_sync_is_a_note(bench):
    [finding] = bench.record("waste", "second_sync").findings("redundant-sync")
    assert (finding["severity"], sites(finding)) == ("note", [("wait", at("implied"))])


def test_waits_that_hide_each_other_are_both_found_and_the_total_is_no_sum(bench):
    trace = bench.record("waste", "one_sync_hides_another")
    findings = trace.savings()
    assert {finding["sites"][0]["line"] for finding in findings} == {at("sync"), at("hidden")}
    assert sum(finding["saving_ns"] for finding in findings) < trace.report()["summary"]["saving_ns"] / 4
    assert all(any("once the other fixes are made" in detail for detail in f["details"]) for f in findings)


@pytest.mark.parametrize("scenario", [*WASTE, "word_by_word"])
def test_without_gpu_times_the_pattern_has_no_figure(bench, scenario):
    rule, mark = WASTE.get(scenario, ("small-copies", "small"))
    trace = bench.record("waste", scenario, flags=["--no-timing"])
    found = [(f["severity"], f["saving_ns"]) for f in trace.findings(rule) if f["sites"][0]["line"] == at(mark)]
    assert found == [("note", None)]
    assert trace.report()["summary"]["saving_ns"] is None


def test_exact_turns_the_rules_off(bench):
    assert bench.record("waste", "needless_wait", flags=["--exact"]).findings("false-dependency") == []


# Traces from a real GPU, with what each fix gained there without cuaudit.

RECORDED = PROJECT / "tests/fixtures/costs"
GAINS = [line.split() for line in (RECORDED / "gains.txt").read_text().splitlines() if not line.startswith("#")]


def recorded(bench, case):
    return bench.fixture(RECORDED / f"{case}.db.xz")


@pytest.mark.parametrize(("case", "rule", "gain_ms"), GAINS, ids=[row[0] for row in GAINS])
def test_saving_is_what_the_fix_gained_on_a_real_gpu(bench, case, rule, gain_ms):
    trace = recorded(bench, case)
    stats = bench.json("stats", trace.path)
    assert stats["replayed_ns"] == pytest.approx(stats["traced_ns"], rel=0.05)
    expected = [] if rule == "none" else [(rule, True, pytest.approx(float(gain_ms), rel=0.2))]
    assert [
        (f["rule"], "culprit" in f["sites"][0]["source"], f["saving_ns"] / 1e6) for f in trace.savings()
    ] == expected


def test_saving_leaves_out_what_timing_a_small_copy_costs_the_gpu(bench):
    trace = recorded(bench, "row_by_row_upload")
    change(  # The GPU takes 10 us from one copy to the next, so the host is never what it waits for.
        trace.path,
        "UPDATE raw_activities SET start_ns = first.start_ns + 10000 * (raw_activities.call_id - first.id)"
        " FROM (SELECT min(id) AS id, start_ns + 20000 AS start_ns FROM calls WHERE action = 'copy') AS first"
        " WHERE call_id >= first.id",
    )
    # The host code between two copies stays, and takes about 200 ns.
    assert trace.savings()[0]["step_saving_ns"] == pytest.approx(10_000 - 600 - 200, abs=100)


def test_free_that_mostly_waits_is_worded_as_a_wait(bench):
    [finding] = recorded(bench, "free_stalls_streams").savings()
    assert finding["message"].startswith("cudaFree waits for kernel `fill`")


def test_steps_that_run_side_by_side_share_their_time(bench):
    trace = recorded(bench, "queue_depth_first")
    stats = bench.json("stats", trace.path)
    [phase] = stats["phases"]
    assert phase["steps"] * phase["step_ns"] <= stats["span_ns"]


def test_eager_loading_is_not_advised_where_it_is_on(bench):
    trace = recorded(bench, "lazy_first_launch")
    change(trace.path, "INSERT OR REPLACE INTO raw_variables SELECT id, 'CUDA_MODULE_LOADING', 'EAGER' FROM processes")
    assert trace.findings("implicit-sync") == []


def test_pinning_for_one_copy_is_not_advised(bench):
    trace = recorded(bench, "pageable_batches")
    change(trace.path, f"DELETE FROM raw_calls WHERE id >= {trace.column('SELECT call_id FROM copies ORDER BY 1')[1]}")
    [finding] = trace.findings("pageable-copy")
    assert (finding["severity"], finding["saving_ns"], trace.report()["summary"]["saving_ns"]) == ("note", None, 0)


def test_replay_that_is_off_gives_no_figure_and_says_so(bench):
    trace = recorded(bench, "small_kernels_in_line")
    last = trace.value("SELECT max(call_id) FROM gpu_activities")  # As if another process had had the GPU before it.
    change(trace.path, f"UPDATE raw_activities SET start_ns = start_ns + 9000000 WHERE call_id = {last}")
    [finding] = trace.findings("false-dependency")
    assert (finding["severity"], finding["saving_ns"]) == ("note", None)
    assert "5% off" in trace.blind_spots()
    assert bench.json("stats", trace.path)["critical_path"] == []


def test_critical_path_adds_up_and_names_what_drained_the_gpu(bench):
    stats = bench.json("stats", recorded(bench, "loss_read_every_step").path)
    path, idle = stats["critical_path"], stats["idle"]
    assert sum((row["host_ns"] or 0) + (row["gpu_ns"] or 0) for row in path) == stats["replayed_ns"]
    assert path[0]["name"].startswith("GPU work of launches at loss_read_every_step.cu:")
    assert idle[0]["name"].startswith("drained by cudaMemcpy at loss_read_every_step.cu:")
    busy = sum(row["gpu_ns"] for row in stats["kernels"] + stats["copies"])
    assert sum(row["gpu_ns"] for row in idle) == pytest.approx(stats["traced_ns"] - busy, rel=0.01)


def add_probe(trace, curves):
    """As if the machine had been probed. A curve is a test, a peer or None, a memory, and its times by size."""
    uuids = trace.column("SELECT uuid FROM devices ORDER BY ordinal")
    change(trace.path, "INSERT INTO raw_probes VALUES (1, 'host', 0, 1, 0)")
    for position, uuid in enumerate(uuids):  # The probe's ordinals are not the program's.
        change(
            trace.path,
            f"INSERT INTO raw_probe_devices VALUES (1, {position}, {7 - position}, '', '{uuid}', '', '', NULL)",
        )
    points = [(*curve[:3], *point) for curve in curves for point in curve[3].items()]
    for item, (test, peer, memory, size, ns) in enumerate(points):
        values = f"1, {item}, '{test}', 0, {peer or 'NULL'}, '{memory}', 'copy_engine', 1, {size}, {ns}, {ns}, {ns}"
        change(trace.path, f"INSERT INTO raw_measurements VALUES ({values}, 'measured', NULL)")


def upgraded(bench, case):
    trace = recorded(bench, case)
    bench.cuaudit("collect", trace.path)
    return trace


def test_pageable_copies_are_priced_from_the_probe(bench):
    trace = upgraded(bench, "pageable_batches")
    [assumed] = trace.savings()
    add_probe(trace, [("upload", None, "pinned", {4: 2000, 16 << 20: 1_000_000, 64 << 20: 4_000_000})])
    [probed] = trace.savings()
    assert "17 GB/s, as the probe measured" in " ".join(probed["details"])
    assert assumed["saving_ns"] - probed["saving_ns"] == pytest.approx(20 * (2e6 - (32 << 20) / 48), rel=0.02)
    [copies] = trace.report()["summary"]["copies"]
    assert (copies["name"], copies["count"], copies["best_ns"]) == ("pageable to device", 20, 20 * 2_000_000)
    assert "the same sizes take 40.0 ms (17 GB/s at its peak)" in bench.cuaudit("report", trace.path).stdout


def test_pinning_that_the_probe_finds_slow_is_not_advised(bench):
    trace = upgraded(bench, "pageable_batches")
    add_probe(trace, [("pin_register", None, "pinned", {1 << 20: 10_000_000})])
    assert trace.savings() == []


def test_probe_whose_large_sizes_failed_prices_nothing(bench):
    trace = upgraded(bench, "pageable_batches")
    [assumed] = trace.savings()
    add_probe(trace, [("upload", None, "pinned", {4: 2000})])
    assert [finding["saving_ns"] for finding in trace.savings()] == [assumed["saving_ns"]]
    assert trace.report()["summary"]["copies"] == []


def test_small_copies_are_priced_from_the_probe(bench):
    trace = upgraded(bench, "row_by_row_upload")
    [assumed] = trace.savings()
    add_probe(trace, [("upload", None, "pinned", {4: 2000, 1 << 20: 500_000})])
    [probed] = trace.savings()
    assert "2 GB/s, as the probe measured" in " ".join(probed["details"])
    assert probed["saving_ns"] <= assumed["saving_ns"]


def test_staged_copies_are_priced_from_the_probe(bench):
    trace = bench.record("waste", "staged_copies")
    add_probe(trace, [("peer", 1, "device", {128 << 20: 4_000_000}), ("peer_latency", 1, "device", {4: 1})])
    [finding] = of_rule(trace, "staged-peer-copy")
    assert finding["saving_ns"] == pytest.approx(16 * ((64 << 20) / 20 - 2e6), rel=0.02)
