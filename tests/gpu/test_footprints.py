"""--exact on kernels that only a real GPU can run."""

import pytest
from harness import line_of

pytestmark = pytest.mark.gpu

SCENARIOS = {
    "": """halves alternate_bytes alternate_rows scattered_apart two_globals atomics graph_halves graph_updated_apart
        graph_chains_apart graph_after_reset child_graph_halves looping_graph past_tensor_map cooperative
        heap_and_printf""",
    "proven": """overlapping_by_one rows_that_meet scattered_with_collision loaded_pointer one_global global_and_copy
        atomics_and_read asynchronous_copy race_beside_a_flag graph_updated_to_overlap child_graph_overlap
        graph_chains_overlap""",
    "unprovable": """scattered_past_the_limit widened_load shortened_asynchronous_copy inside_tensor_map relay
        copies_ordered_by_flag wait_for_host""",
}


def record(bench, scenario):
    return bench.record("footprints-nvidia", scenario, flags=["--exact"])


@pytest.mark.parametrize(
    ("scenario", "verdict"), [(name, verdict) for verdict, names in SCENARIOS.items() for name in names.split()]
)
def test_verdict(bench, scenario, verdict):
    trace = record(bench, scenario)
    assert {(f["rule"], f["verdict"]) for f in trace.alarms()} == ({("stream-race", verdict)} if verdict else set())
    assert "did not watch" not in trace.blind_spots()


def test_each_node_of_a_chain_has_its_own_bytes(bench):
    query = (
        "SELECT count(*), sum(width * height) FROM kernel_extents WHERE access = 'write' GROUP BY call_id, graph_node"
    )
    assert record(bench, "graph_chains_apart").rows(query) == [(1, 1 << 20)] * 15


@pytest.mark.parametrize(
    ("scenario", "place"),
    [
        ("fault_far_away", "past the end of the nearest allocation"),
        ("fault_in_graph", "past the end of the nearest allocation"),
        ("fault_misaligned", "of an allocation of 256.0 KiB"),
        ("fault_after_free", "of a freed allocation of 1.0 GiB"),
    ],
)
def test_fault_has_one_culprit(bench, scenario, place):
    [fault] = record(bench, scenario).findings("kernel-fault")
    [culprit] = [site for site in fault["sites"] if site["role"] == "suspect"]
    assert (culprit["kernel"], culprit["line"]) == ("write_all", line_of("fault", "footprints.cu"))
    assert place in culprit["label"]
