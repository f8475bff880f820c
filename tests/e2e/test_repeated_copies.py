"""`repeated-copy`. The scenarios are in programs/uploads.c."""

import pytest
from harness import change, line_of, sites

pytestmark = [pytest.mark.standin, pytest.mark.usefixtures("virtual_clock")]


def at(mark):
    return line_of(mark, "uploads.c")


def gain_ns(trace, fixed):
    return int(trace.process.stdout.split()[0]) - int(fixed.process.stdout.split()[0])


def test_table_is_reported_and_the_batch_beside_it_is_not(bench):
    trace = bench.record("uploads", "table_beside_batch")
    fixed = bench.record("uploads", "table_beside_batch", env={"FIXED": 1}, name="fixed.db")
    [finding] = trace.findings("repeated-copy")
    assert (sites(finding), finding["count"]) == ([("copy", at("table"))], 39)
    assert finding["saving_ns"] == pytest.approx(gain_ns(trace, fixed), rel=0.1)
    assert trace.savings()[0] == finding
    assert fixed.findings("repeated-copy") == []


@pytest.mark.parametrize("first_change", [0, 3, 10])
def test_a_change_between_the_sketched_pieces_is_found(bench, first_change):
    assert bench.record("uploads", "one_byte_changes", env={"FROM": first_change}).findings("repeated-copy") == []


def test_saving_includes_the_buffer_and_the_copy_back(bench):
    trace = bench.record("uploads", "host_argument")
    fixed = bench.record("uploads", "host_argument", env={"FIXED": 1}, name="fixed.db")
    finding = trace.savings()[0]
    assert (finding["rule"], sites(finding)) == ("repeated-copy", [("copy", at("argument"))])
    assert finding["saving_ns"] == pytest.approx(gain_ns(trace, fixed), rel=0.1)
    assert [word for word in ("copies them back", "allocates") if word not in " ".join(finding["details"])] == []


def test_a_gpu_that_is_busy_with_copies_is_not_said_to_set_the_pace(bench):
    verdict = bench.record("uploads", "table_beside_batch").process.stderr.splitlines()[0]
    assert verdict.endswith("but mostly with copies to and from the host")


def test_round_trip_names_both_copies(bench):
    [finding] = bench.record("uploads", "round_trip").findings("repeated-copy")
    assert sites(finding)[:2] == [("copy", at("up")), ("download", at("down"))]


@pytest.mark.parametrize("drift_ns", [0, 60_000])
def test_repeats_count_when_the_gpus_clock_has_drifted(bench, drift_ns):
    trace = bench.record("uploads", "table_and_host_function")
    change(trace.path, "UPDATE raw_activities SET start_ns = start_ns + ?", drift_ns)
    assert [finding["count"] for finding in trace.findings("repeated-copy")] == [39]


def test_lines_do_not_crowd_each_other_out(bench):
    trace = bench.record("uploads", "many_tables")
    assert trace.value("SELECT count(*) FROM raw_contents WHERE kind = 'repeated'") == 2 * 48


@pytest.mark.parametrize(
    ("scenario", "env"),
    [
        ("round_trip", {"EDIT": 1}),
        ("round_trip", {"OFFLOAD": 1}),
        ("staged_in_stream", {}),
        ("table_and_host_function", {"BEFORE": 1}),
        ("many_in_turn", {}),
        ("part_starts_to_change", {}),
        ("many_from_one_source", {}),
        ("between_devices", {"STANDIN_DEVICES": 6}),
        ("between_devices", {"STANDIN_DEVICES": 6, "RELAY": 1}),
    ],
)
def test_copies_that_are_needed(bench, scenario, env):
    assert bench.record("uploads", scenario, env=env).findings("repeated-copy") == []


@pytest.mark.parametrize("flag", ["--no-samples", "--no-timing", "--exact"])
def test_modes_that_compare_nothing(bench, flag):
    assert bench.record("uploads", "table_beside_batch", flags=[flag]).value("SELECT count(*) FROM raw_contents") == 0


def test_comparing_is_no_host_race(bench):
    assert bench.record("uploads", "staged_in_stream", flags=["--host-races"]).findings("host-race") == []


def test_program_with_a_filter_of_its_own_is_left_alone(bench):
    trace = bench.record("uploads", "under_its_own_filter", env={"STANDIN_VIRTUAL_CLOCK": 0})
    if "no filter" in trace.process.stdout:
        pytest.skip("the program could not set the first filter")
    assert trace.value("SELECT count(*) FROM raw_contents") == 0
