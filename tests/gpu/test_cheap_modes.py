"""--light, --whole-graphs, windows, and the bound on a slow kernel under --exact, with the real CUPTI and driver."""

import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import Trace, cuda_part, wait_until

pytestmark = pytest.mark.gpu

WORKLOADS = Path(__file__).parent / "workloads"
DECODE = [shutil.which("python3"), "-B", WORKLOADS / "graph_decode.py"]


def built(bench, name):
    bench.execute(cuda_part("nvcc"), "-g", "-arch=native", WORKLOADS / f"{name}.cu", "-o", name)
    return bench.folder / name


def test_a_thousand_spells_with_eight_threads_and_graphs(bench):
    command = [bench.tool, "run", "--light", "--", built(bench, "busy_threads"), 7]
    # Spells come once in 32 of their lengths.
    trace = Trace(bench, bench.folder / "trace.db", bench.execute(*command, env={"CUAUDIT_SPELL": "120us"}))
    spells = trace.value("SELECT count(*) FROM gaps WHERE kind = 'timed'")
    print(f"{spells} spells")
    assert spells >= 1000
    assert " 0 errors" in trace.process.stderr


def test_light_times_every_launch_in_its_spells(bench):
    command = [shutil.which("python3"), "-B", WORKLOADS / "encoder.py", 400, 2]
    trace = bench.record(*command, flags=["--light"], env={"CUAUDIT_SPELL": "150ms"})
    print(trace.process.stdout, trace.process.stderr)
    latest_edge = "SELECT kind FROM gaps WHERE kind LIKE '%timed' AND time_ns <= start_ns ORDER BY time_ns DESC"
    launches = "SELECT gpu_ns IS NOT NULL AS has_time, start_ns FROM launches JOIN raw_calls ON id = call_id"
    assert trace.rows(f"SELECT DISTINCT has_time, ({latest_edge}) IS 'untimed' FROM ({launches}) ORDER BY 1") == [
        (0, 1),
        (1, 0),
    ]
    assert trace.savings()[0]["rule"] == "launch-bound"


def test_each_launch_of_a_whole_graph_has_one_time(bench):
    trace = bench.record(*DECODE, 100, flags=["--whole-graphs"])
    timed = trace.value("SELECT count(call_id) FROM gpu_activities WHERE kind = 'graph' AND duration_ns > 0")
    assert timed == trace.count("cuGraphLaunch") > 100
    assert trace.alarms() == []


def test_a_whole_graph_survives_the_end_of_the_programs_own_profiler(bench):
    assert bench.record("process", "graph_after_own_profiler", flags=["--whole-graphs"]).process.stdout == "ok\n"


def test_a_window_that_opens_late_has_its_gpu_times(bench):
    trace = bench.record(built(bench, "busy_threads"), 5, flags=["--delay", "4s", "--duration", "300ms"])
    timed, launches = trace.rows("SELECT count(gpu_ns), count(*) FROM launches WHERE capture_id IS NULL")[0]
    assert timed >= 0.99 * launches > 100
    assert trace.value("SELECT count(DISTINCT call_id) FROM gpu_activities WHERE graph_node") > 20
    assert trace.alarms() == []


def test_exact_stops_watching_a_slow_kernel_and_says_so(bench):
    trace = bench.record(built(bench, "random_gather"), 100_000, flags=["--exact"])
    print(re.search(r"seconds=.*", trace.process.stdout)[0])
    assert "only the first second" in trace.blind_spots()


def test_a_slow_kernel_under_exact_ends_at_a_signal_with_a_report(bench):
    trace = Trace(bench, bench.folder / "trace.db")
    with bench.start(bench.tool, "run", "--exact", "--", built(bench, "random_gather"), 900_000) as run:
        wait_until(lambda: "cudaDeviceSynchronize" in bench.cuaudit("report", trace.path, status=None).stdout)
        run.send_signal(signal.SIGTERM)
        output, report = run.communicate()
    assert ("seconds=" in output, "0 errors" in report) == (False, True)
