"""Each of CUDA's rules on order, and the findings that rest on them. The scenarios are in programs/ordering.c."""

import pytest
from harness import PROJECT, line_of, sites

RULES = {"stream-race", "use-after-free", "unrecorded-event", "incidental-sync", "capture-escape", "capture-violation"}

VERDICTS = {
    "": """
        one_stream legacy_then_blocking blocking_then_legacy legacy_wait_is_a_barrier legacy_of_two_threads
        per_thread_then_legacy stream_sync stream_query legacy_sync_covers_blocking context_sync record_and_wait
        recorded_again_after_the_wait double_buffer event_query context_record context_wait primary_sync_covers_green
        large_pageable_upload pinned_upload download host_copy two_reads pinned_memset equal_memsets sync_memops
        interleaved_columns batch_in_stream_order pool_in_order address_given_out_again replay_after_mapping_again
        host_function_signals value_written_first value_awaited_first programmatic_launch shared_weights
        tensors_of_one_block captured_work_does_not_run graph_in_its_stream captured_edge one_exec_twice
        upload_follows_launch record_node wait_node child_with_edge node_added_after_instantiation disabled_node
        updated_away memory_nodes peer_event peer_copy_follows_source peer_copy_precedes_source declared_order
        declared_host_wait declared_in_capture ignored suballocation_reused_in_order suballocation_kept_for_a_graph
        sync_after_record_node value_reset_between_rounds green_record_covers_its_own batch_reads_during_the_call
        value_equal value_and value_wraps_around callback_signals programmatic_event""",
    "stream-race error": """
        two_streams priority legacy_then_non_blocking legacy_of_two_contexts per_thread_then_blocking
        per_thread_of_two_threads other_contexts_sync stream_destroyed work_after_the_record
        recorded_again_before_the_wait never_recorded not_ready event_destroyed context_record_does_not_block
        tail_of_pageable_upload device_copy async_pinned_download pinned_buffer_in_use device_memset
        async_pinned_memset overlapping_columns batch_of_dependent_copies batch_reads_at_any_time allocation
        host_function_of_another_stream value_written_too_early value_without_barrier graph_and_stream
        captured_branches two_execs child_without_edge updated_too_late peer_default_streams
        peer_copy_and_non_blocking declared_too_early ignored_in_part work_after_record_node
        green_record_covers_no_other async_pageable_upload kernels_share_nothing kernel_has_waited_for_the_host""",
    "stream-race warning": """
        interprocess_event value_from_elsewhere completion_event kernel_and_memset kernel_reads_a_kernels_output
        flag_copied_to_the_host untyped_kernels_on_fresh_memory kernels_may_share_a_flag flag_in_a_kernels_structure
        kernel_may_wait_for_the_host status_copied_to_the_host""",
    "stream-race error, unrecorded-event error": "wait_before_the_record",
    "incidental-sync note": """
        elapsed_time small_pageable_upload async_pageable_download free_of_other_memory free_of_pinned_memory
        module_load free_in_use unmap_in_use""",
    "use-after-free error": """
        free_of_pool_memory_in_use use_before_allocation free_before_allocation free_before_use
        async_free_of_plain_memory replay_over_freed_memory free_node_too_early suballocation_freed""",
    "use-after-free warning": "kernel_after_free suballocation_reused_early",
    "capture-escape warning": "work_escapes_capture",
}


def record(bench, scenario):
    return bench.record("ordering", scenario)


def at(mark):
    return line_of(mark, "ordering.c")


def case(scenario, verdict):
    # Two devices; possible faults; and a flag that a real driver may refuse.
    needs_standin = scenario.startswith("peer_") or scenario in (
        "replay_over_freed_memory",
        "value_without_barrier",
        "unmap_in_use",
    )
    return pytest.param(scenario, verdict, id=scenario, marks=[pytest.mark.standin] * needs_standin)


@pytest.mark.parametrize(
    ("scenario", "verdict"), [case(name, verdict) for verdict, names in VERDICTS.items() for name in names.split()]
)
def test_verdict(bench, scenario, verdict):
    findings = record(bench, scenario).report()["findings"]
    found = {f"{finding['rule']} {finding['severity']}" for finding in findings if finding["rule"] in RULES}
    assert ", ".join(sorted(found)) == verdict


def test_launch_blocking_hides_no_race(bench):
    [race] = bench.record("ordering", "kernel_and_memset", env={"CUDA_LAUNCH_BLOCKING": 1}).alarms()
    assert race["rule"] == "stream-race"


def test_race_names_both_sides_the_bytes_the_last_order_and_the_fix(bench):
    [race] = record(bench, "report").alarms()
    assert sites(race) == [
        ("read", at("read")),
        ("write", at("write")),
        ("created", at("data")),
        ("ordered", at("order")),
    ]
    assert "reads 16 B at offset 8 " in race["message"]
    assert "cudaStreamWaitEvent" in race["fix"]


def test_free_that_does_not_follow_its_allocation_is_called_a_free(bench):
    [finding] = record(bench, "free_before_allocation").alarms()
    assert [role for role, _ in sites(finding)] == ["free", "created"]


def test_graph_node_is_blamed_on_the_line_that_captured_it(bench):
    [race] = record(bench, "graph_and_stream").alarms()
    assert sites(race)[1] == ("write", at("node"))


@pytest.mark.parametrize("scenario", ["sync_in_capture", "allocation_in_capture", "unjoined_capture"])
def test_spoiled_capture_is_blamed_on_its_cause(bench, scenario):
    [finding] = record(bench, scenario).alarms()
    assert (finding["rule"], finding["severity"], sites(finding)[0]) == (
        "capture-violation",
        "error",
        ("call", at(scenario)),
    )


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("interprocess_event", "another process"),
        ("value_from_elsewhere", "no stream writes"),
        ("programmatic_launch", "programmatic"),
        ("programmatic_event", "programmatic"),
        ("host_function_signals", "host function"),
        ("untyped_kernels_on_filled_memory", "taken to be read-only"),
    ],
)
def test_unseen_order_is_a_blind_spot(bench, scenario, words):
    assert words in record(bench, scenario).blind_spots()


def test_annotation_is_blamed_on_its_caller(bench):
    [finding] = record(bench, "suballocation_freed").alarms()
    assert sites(finding)[1] == ("free", at("subfree"))


def test_annotations_do_nothing_without_the_shim(bench):
    assert bench.execute(bench.programs / "ordering", "declared_order").stdout == "ok\n"


@pytest.mark.parametrize(("compiler", "standard"), [("cc", "c89"), ("cc", "c11"), ("c++", "c++98"), ("c++", "c++17")])
def test_header_compiles_without_a_warning(bench, compiler, standard):
    source = bench.folder / ("use.c" if compiler == "cc" else "use.cc")
    source.write_text("#include <cuaudit.h>\nint main(void) { cuaudit_signal(0, 0); return 0; }\n")
    bench.execute(
        compiler, f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{PROJECT}/include", source, "-ldl"
    )
    assert bench.execute(bench.folder / "a.out").stderr == ""
