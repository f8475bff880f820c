"""The top finding is the fix that gains the most, and it predicts that gain. These need the GPU to themselves."""

import re
import shutil
from pathlib import Path
from statistics import median

import pytest

pytestmark = pytest.mark.gpu

PROGRAMS = Path(__file__).with_name("idle")
# The fixes that each program can apply, after any that its name lists. The test measures which is the best.
FIXES = {
    "eager_generate": ["host-stall"],
    "eager_generate host-stall": ["launch-bound"],
    "lightning_one_worker": ["host-stall", "pageable-copy"],
    "jax_numpy_batch": ["repeated-copy", "blocking-readback"],
    "jax_numpy_batch repeated-copy": ["blocking-readback"],
    "numba_host_array": ["repeated-copy", "pageable-copy"],
    "late_items": ["blocking-readback"],
    "trainer_defaults": ["blocking-readback"],
}
# This gain is under a tenth of the step, and a shared host's speed can change the step by as much between two runs.
ROUNDS = {"trainer_defaults": 5}


def command_for(program):
    script, *applied = program.split()
    return [shutil.which("python3"), "-B", PROGRAMS / f"{script}.py", *applied]


def step_ms(process):
    return float(re.search(r"step_ms=([\d.]+)", process.stdout)[1])


def found_step_ms(trace):
    """Of the loop that the program timed, which need not be its longest."""
    steps = [phase["step_ns"] / 1e6 for phase in trace.report()["summary"]["phases"]]
    return min(steps, key=lambda step: abs(step - step_ms(trace.process)))


def measure(bench, program, name):
    """Returns the top finding, and what each fix gains in a step."""
    trace = bench.record(*command_for(program), name=name)
    bare = step_ms(bench.execute(*command_for(program)))
    gains = {rule: bare - step_ms(bench.execute(*command_for(program), rule)) for rule in FIXES[program]}
    top = trace.savings()[0]
    print(f"{program}: a step of {bare} ms gains {gains}")
    print(f"audited, the program timed {step_ms(trace.process)} ms, and cuaudit {found_step_ms(trace)} ms")
    print(f"{top['rule']} predicts {top['step_saving_ns']} ns")
    assert found_step_ms(trace) == pytest.approx(step_ms(trace.process), rel=0.02)
    return top, gains


@pytest.mark.parametrize("program", FIXES)
def test_top_finding(bench, program):
    rounds = [measure(bench, program, f"{index}.db") for index in range(ROUNDS.get(program, 1))]
    gains = {rule: median(gains[rule] for _, gains in rounds) for rule in FIXES[program]}
    best = max(gains, key=gains.get)
    assert {top["rule"] for top, _ in rounds} == {best}
    assert gains[best] == pytest.approx(median(top["step_saving_ns"] for top, _ in rounds) / 1e6, rel=0.35)


def test_gpu_bound_program_is_told_so(bench):
    trace = bench.record(*command_for("gpu_bound"))
    assert "the GPU's own work sets the pace" in trace.process.stderr
    assert [finding["rule"] for finding in trace.report()["findings"] if finding["severity"] != "note"] == []
    assert found_step_ms(trace) == pytest.approx(step_ms(trace.process), rel=0.02)
