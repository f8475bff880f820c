"""A stack that recurs is recognized without unwinding. It must never be taken for another."""

import functools

import pytest

pytestmark = pytest.mark.standin

SCENARIOS = ["random_paths", "shifting_frames", "coroutines", "linked_stacks", "signal_handler", "faults", "threads"]


@pytest.mark.parametrize("frame_pointer", ["omit", "no-omit"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_call_has_the_stack_that_the_program_noted(bench, scenario, frame_pointer):
    trace = bench.record(bench.programs / f"stacks-{frame_pointer}", scenario)

    @functools.cache
    def lines(stack_id):
        own = [frame for frame in trace.frames(stack_id) if frame[0] == "own" and frame[1] != "main"]
        return " ".join(str(line) for _, _, _, line, _ in own if line)

    stacks = trace.column("SELECT stack_id FROM calls WHERE api LIKE 'cuCtxSynchronize%' ORDER BY start_ns")
    noted = trace.process.stdout.splitlines()[:-1]
    assert len(noted) >= 40
    assert [lines(stack) for stack in stacks] == noted
