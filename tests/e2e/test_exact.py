"""--exact: each suspect ends as proven, cleared or unprovable."""

import re
import shlex

import pytest
from cases import CLEAN, for_each, read_cases
from harness import line_of, sites

CASES = read_cases("exact.c")


def record(bench, scenario, flags=("--exact",), **options):
    return bench.record("exact", scenario, flags=flags, **options)


def at(mark):
    return line_of(mark, "exact.c")


def verdicts(trace):
    return [(finding["rule"], finding["severity"], finding["verdict"]) for finding in trace.alarms()]


@for_each(case for case in CASES if not case.verdict.startswith(CLEAN))
def test_bug_is_proven(bench, case):
    assert verdicts(record(bench, case.name)) == [tuple(case.verdict.split())]


@for_each(case for case in CASES if case.verdict.startswith(CLEAN))
def test_correct_program_is_watched_and_gets_no_alarm(bench, case):
    trace, kernels = record(bench, case.name), int(re.fullmatch(r"clean with (\d+) kernels", case.verdict)[1])
    assert trace.alarms() == []
    assert trace.rows("SELECT access, width, height, count(*) FROM kernel_extents GROUP BY 1, 2, 3") == [
        ("write", 1024, 1, kernels)
    ]
    assert "arguments" not in trace.blind_spots()


def test_race_that_no_argument_shows_names_its_bytes(bench):
    assert record(bench, "overlap", flags=()).alarms() == []
    trace = record(bench, "overlap", bare=True, name="bare.db", env={"CUAUDIT_EXACT": 1})
    [race] = trace.alarms()
    assert "writes 4 B at offset 1020 of an allocation of 64.0 KiB" in race["message"]
    assert sites(race) == [("write", at("second")), ("write", at("first")), ("created", at("data"))]
    assert "the timing rules are off" in trace.blind_spots()


def test_updated_nodes_keep_their_own_footprints(bench):
    trace = record(bench, "graph_in_another_interleaving_and_memset")
    assert verdicts(trace) == [("stream-race", "error", "proven")]
    [race] = trace.alarms()
    assert sites(race)[1] == ("write", at("branch"))


def test_footprints_outlive_an_abort(bench):
    assert verdicts(record(bench, "overlap_then_abort", status=None).despite_a_kill()) == [
        ("stream-race", "error", "proven")
    ]


def test_hint_is_a_command_that_proves_the_suspect(bench):
    trace = record(bench, "true_suspect", flags=())
    assert verdicts(trace) == [("stream-race", "warning", "suspected")]
    assert (
        trace.report()["summary"]["exact_command"]
        == "cuaudit run --exact --exact-kernels fill --exact-kernels add -- PROGRAM"
    )
    [hint] = [line for line in trace.process.stderr.splitlines() if "--exact-kernels" in line]
    bench.cuaudit(*shlex.split(hint.split("cuaudit ")[1]))
    assert verdicts(trace) == [("stream-race", "error", "proven")]
    assert (trace.report()["cleared"], trace.report()["summary"]["exact_command"]) == ([], None)


def test_false_suspect_is_cleared(bench):
    assert verdicts(record(bench, "false_suspect", flags=())) == [("stream-race", "warning", "suspected")]
    trace = record(bench, "false_suspect")
    assert trace.alarms() == []
    [cleared] = trace.report()["cleared"]
    assert sites(cleared)[:2] == [("read", at("added")), ("write", at("filled"))]
    assert "1 suspect cleared" in trace.process.stderr


@pytest.mark.parametrize("glob", ["f*l", "add", "_Z3add*"])
def test_suspect_that_is_not_watched_stays_unprovable(bench, glob):
    trace = record(bench, "false_suspect", flags=["--exact-kernels", glob])
    assert verdicts(trace) == [("stream-race", "warning", "unprovable")]
    assert trace.value("SELECT count(*) FROM raw_observations") == 1
    assert "did not watch every launch" in trace.blind_spots()


def test_fault_names_its_kernel_and_address(bench):
    [fault] = record(bench, "fault").alarms()
    assert fault["message"].startswith("kernel `fill` faulted")
    assert [sites(fault)[0], sites(fault)[-1]] == [("suspect", at("fault")), ("surfaced", at("surfaced"))]
    assert "write 4 B at 0x100000" in fault["sites"][0]["label"]
    assert "before the nearest allocation" in fault["sites"][0]["label"]


def test_missing_library_is_refused_before_the_program_runs(bench):
    line = bench.complaint(
        "run", "--exact", "--", bench.programs / "exact", "overlap", env={"CUAUDIT_SANITIZER": "/no/such.so"}
    )
    assert "compute-sanitizer" in line
    assert "cannot read /no/such.so" in line
    assert bench.files() == []


@pytest.mark.parametrize(
    "env",
    [{"CUAUDIT_SANITIZER": "/no/such.so"}, pytest.param({"STANDIN_SANITIZER_BUSY": 1}, marks=pytest.mark.standin)],
)
def test_trace_that_could_not_be_exact_is_never_clean(bench, env):
    trace = record(bench, "overlap", bare=True, env={"CUAUDIT_EXACT": 1} | env)
    assert (trace.process.stdout, trace.process.stderr.count("cuaudit: ")) == ("ok\n", 1)
    assert not trace.report(status=2)["summary"]["complete"]


@pytest.mark.standin
def test_threads_that_start_cuda_at_once_are_all_watched(bench):
    for _ in range(3):
        trace = bench.record("crowd", "at_once", flags=["--exact"], env={"STANDIN_SLEEP": 0})
        assert trace.value("SELECT count(DISTINCT call_id) FROM kernel_extents") == trace.count("cuLaunchKernel")


@pytest.mark.parametrize(("chosen", "expected"), [({}, "32 8"), ({"CUDA_DEVICE_MAX_CONNECTIONS": 4}, "4")])
def test_only_kernels_get_more_queues_unless_the_user_has_chosen(bench, chosen, expected):
    env = {"LD_PRELOAD": bench.shim, "CUAUDIT_EXACT": 1} | chosen
    script = "echo $CUDA_DEVICE_MAX_CONNECTIONS $CUDA_DEVICE_MAX_COPY_CONNECTIONS"
    assert bench.execute("sh", "-c", script, env=env).stdout.strip() == expected
