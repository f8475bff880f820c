"""The model against the oracle, through the shim, the collector and the trace."""

import pytest
from oracle import Oracle
from random_programs import correct_program, random_program

pytestmark = pytest.mark.standin

BATCH = 1000
WORK_STEPS = ("set", "copy", "download", "node")
WORK_CALLS = """
    SELECT id FROM calls WHERE api GLOB '*Memset*' OR api GLOB 'cuMemcpy*' ORDER BY id"""


def record(bench, programs):
    lines = [" ".join(map(str, step)) for steps in programs for step in [*steps, ("end", 0)]]
    (bench.folder / "script.txt").write_text("\n".join(lines) + "\n")
    return bench.record("script", "run", flags=["--no-timing"], env={"STANDIN_SLEEP": 0})


def races_by_model(bench, programs):
    """For each program, the pairs of its steps."""
    trace = record(bench, programs)
    work = [(p, s) for p, steps in enumerate(programs) for s, step in enumerate(steps) if step[0] in WORK_STEPS]
    step_of = dict(zip(trace.column(WORK_CALLS), work, strict=True))
    races = [set() for _ in programs]
    for line in bench.execute(bench.build / "tests/conflict_lister", trace.path).stdout.splitlines():
        (program, earlier), (same_program, later) = (step_of[int(call)] for call in line.split())
        assert program == same_program
        races[program].add((earlier, later))
    return races


@pytest.mark.parametrize("first_seed", range(0, 10_000, BATCH))
def test_model_finds_the_races_of_the_oracle(bench, first_seed):
    programs = [random_program(seed) for seed in range(first_seed, first_seed + BATCH)]
    found = races_by_model(bench, programs)
    for steps, races in zip(programs, found, strict=True):
        assert races == set(Oracle(steps).races), steps
    assert BATCH / 20 < sum(not races for races in found) < BATCH / 2


def test_correct_programs_get_no_alarm(bench):
    assert record(bench, [correct_program(seed) for seed in range(300)]).alarms() == []


def test_deleting_any_needed_wait_is_caught(bench):
    correct = [correct_program(seed) for seed in range(300)]
    mutants = [
        steps[:i] + steps[i + 1 :]
        for steps in correct
        for i, step in enumerate(steps)
        if step[0] == "wait" or step[0].endswith("_sync")
    ]
    expected = [set(Oracle(steps).races) for steps in mutants]
    assert races_by_model(bench, mutants) == expected
    broken = [steps for steps, races in zip(mutants, expected, strict=True) if races]
    assert len(broken) > 300
    for steps in broken[::50]:
        assert ("stream-race", "error") in [
            (alarm["rule"], alarm["severity"]) for alarm in record(bench, [steps]).alarms()
        ]
