"""report, stats and export take --delay and --duration, and then see what a recording with them would have kept."""

import base64
import csv
import io
import json
import re
import shutil
import signal
import zlib

import pytest
from harness import PROJECT, Trace, change
from spools import collected, record_with_blanks

pytestmark = [pytest.mark.standin, pytest.mark.usefixtures("virtual_clock")]

FIXTURES = sorted((PROJECT / "tests/fixtures").glob("format-*.db"))
LEVELS = ["note", "warning", "error"]
MOST_EDGES = 10
SENTENCE = "only a window was looked at"
STARTS = "SELECT c.start_ns - p.start_ns FROM calls c JOIN processes p ON p.id = c.process_id"
READERS = [["report"], ["stats"], ["export", "--format", "csv"]]


def starts(trace, condition="c.action = 'launch' AND c.layer = 'driver' AND c.capture_id IS NULL"):
    return trace.column(f"{STARTS} WHERE {condition} ORDER BY c.id")


def between(opens_ns, closes_ns):
    return ["--delay", f"{opens_ns}ns", "--duration", f"{closes_ns - opens_ns}ns"]


def flags_of(limits):
    return [f"--{name.lower()}={seconds:.9f}" for name, seconds in limits.items()]


def collected_whole(bench, spool):
    trace = collected(bench, spool)
    trace.report()
    return Trace(bench, trace.path.rename(bench.folder / "whole.db"))


def essence(report):
    fields = ["rule", "severity", "count", "fingerprint", "saving_ns", "verdict"]
    summary = {name: report["summary"][name] for name in ["operations", "phases", "saving_ns", "outcome"]}
    return summary, sorted(json.dumps([finding[field] for field in fields]) for finding in report["findings"])


def launches_in(bench, *arguments):
    return sum(row["count"] for row in bench.json("stats", *arguments)["kernels"])


def rules_of(trace, *options):
    return sorted(finding["rule"] for finding in trace.alarms(*options))


def test_steps_savings_and_tables_are_those_of_a_recorded_window(bench):
    same_pace = ["--host-races"]  # Under it, the shim does the same outside a window as inside.
    whole = bench.record("waste", "training", flags=same_pace, name="whole.db")
    launches = starts(whole)
    first, last = len(launches) // 4, len(launches) * 3 // 4
    window = between(launches[first] - 100, launches[last] - 100)
    recorded = bench.record("waste", "training", flags=[*same_pace, *window])
    change(recorded.path, "UPDATE raw_processes SET pid = ?", whole.value("SELECT pid FROM processes"))

    report = whole.report(*window)
    assert essence(report) == essence(recorded.report())
    assert 0 < report["summary"]["saving_ns"] < 0.6 * whole.report()["summary"]["saving_ns"]
    assert set(recorded.report()["summary"]["blind_spots"]) < set(report["summary"]["blind_spots"])

    stats, expected = bench.json("stats", whole.path, *window), bench.json("stats", recorded.path)
    assert sum(row["count"] for row in stats["kernels"]) == last - first
    for name in ["submitted", "traced_ns", "phases", "kernels", "copies", "critical_path", "idle"]:
        assert stats[name] == expected[name], name
    # A recording's table also has the set-up, and the calls that are only counted.
    assert [row for row in expected["calls"] if row in stats["calls"]] == stats["calls"]
    assert "cuInit" in {row["name"] for row in expected["calls"]} - {row["name"] for row in stats["calls"]}
    assert sum(row["count"] for row in stats["lines"]) == sum(row["count"] for row in stats["calls"])


def worst_levels(report):
    """Advice holds for the work inside, as the report says."""
    findings = sorted(report["findings"], key=lambda finding: LEVELS.index(finding["severity"]))
    return {f["rule"]: LEVELS.index(f["severity"]) for f in findings if f["rule"] != "false-dependency"}


@pytest.mark.parametrize(
    ("program", "scenarios", "mode"),
    [
        ("misuse", "falls_back", "NO_TIMING"),
        ("ordering", "double_buffer suballocation_reused_early memory_nodes updated_away", "NO_TIMING"),
        ("exact", "false_suspect graph_side_by_side", "EXACT"),
        ("host_races", "double_buffer", "HOST_RACES"),
    ],
)
def test_each_edge_gives_the_recordings_findings_and_none_that_the_whole_run_lacks(bench, program, scenarios, mode):
    if bench.sanitized and program != "misuse":
        pytest.skip("one is enough under the sanitizers")
    del bench.environment["STANDIN_VIRTUAL_CLOCK"]
    for name, spool in record_with_blanks(bench, program, scenarios, mode).items():
        whole = collected_whole(bench, spool)
        known, compared = worst_levels(whole.report()), 0
        for edge_ns in starts(whole, "1")[1:][-MOST_EDGES:]:
            for limits in [{"DELAY": (edge_ns - 1) / 1e9}, {"DURATION": (edge_ns - 1) / 1e9}]:
                command = ["report", whole.path, "--fail-on=never", "--format=json", *flags_of(limits)]
                done = bench.cuaudit(*command, status=None)
                if "the window holds no launch" in done.stderr:
                    continue
                report = json.loads(done.stdout)
                assert essence(report) == essence(collected(bench, spool, **limits).report()), (name, limits)
                assert [rule for rule, level in worst_levels(report).items() if level > known.get(rule, -1)] == []
                compared += 1
        assert compared >= MOST_EDGES // 2, name


def test_only_the_bugs_inside_fail_the_run(bench):
    trace = bench.record("server", "race", "start", "steps=26", "stop", "refuse")
    opens_ns, closes_ns = starts(trace, "c.api LIKE 'cuProfiler%'")
    assert rules_of(trace) == ["launch-config", "stream-race"]
    assert rules_of(trace, "--delay", f"{opens_ns}ns") == ["launch-config"]
    assert rules_of(trace, "--duration", f"{closes_ns}ns") == ["stream-race"]
    bench.cuaudit("report", trace.path, "--delay", f"{opens_ns}ns", status=1)
    bench.cuaudit("report", trace.path, *between(opens_ns, closes_ns))


def test_a_wait_for_a_value_that_is_left_out_gives_no_error(bench):
    trace = bench.record("server", "wait_for_flag", "start", "raise_flag")
    [opens_ns] = starts(trace, "c.api = 'cuProfilerStart'")
    assert {finding["severity"] for finding in trace.findings("stream-race", f"--delay={opens_ns}ns")} == {"warning"}


def test_exports_and_the_timeline_hold_only_the_window(bench):
    trace = bench.record("waste", "readback_every_step")
    launches = starts(trace)
    window = between(launches[3], launches[8])
    inside = [start for start in starts(trace, "1") if launches[3] <= start < launches[8]]

    def exported(kind):
        done = bench.cuaudit("export", trace.path, "--format", kind, *window)
        assert SENTENCE in done.stderr
        return done.stdout

    origin_ns = trace.value("SELECT start_ns FROM processes")
    assert [int(row["start_ns"]) - origin_ns for row in csv.DictReader(io.StringIO(exported("csv")))] == inside

    events = json.loads(exported("perfetto"))["traceEvents"]
    times = [event["ts"] * 1000 for event in events if event["ph"] == "X"]
    assert (min(times), max(times) < launches[8]) == (pytest.approx(launches[3], abs=1), True)
    assert [SENTENCE in event["args"]["labels"] for event in events if event["name"] == "process_labels"] == [True]

    dot = exported("dot")
    ids = trace.column("SELECT id FROM calls WHERE start_ns - ? BETWEEN ? AND ?", origin_ns, inside[0], inside[-1])
    assert set() < {int(number) for number in re.findall(r"\bc(\d+)", dot)} <= set(ids)
    assert SENTENCE in dot

    page = bench.cuaudit("report", trace.path, "--format", "html", *window).stdout
    data = json.loads(zlib.decompress(base64.b64decode(re.search(r'id="data">([^<]*)', page)[1])))
    assert sum(lane["count"] for lane in data["lanes"] if lane["kind"] == "thread") == len(inside)


def test_every_report_says_that_it_is_of_a_window(bench):
    trace = bench.record("waste", "readback_every_step")
    window = ["--delay", "2ms", "--duration", "1h"]
    sentence = f"{SENTENCE}, which opens 2.0 ms after each process"
    for kind in ["text", "json", "sarif", "junit", "markdown", "github", "html"]:
        assert sentence in bench.cuaudit("report", trace.path, "--format", kind, *window).stdout, kind
        assert SENTENCE not in bench.cuaudit("report", trace.path, "--format", kind).stdout, kind
    assert sentence in bench.cuaudit("report", trace.path, "--format", "gitlab", *window).stderr
    assert bench.cuaudit("stats", trace.path, *window).stdout.startswith(sentence)
    assert bench.json("stats", trace.path, "--delay=2ms")["window"] == {"delay_ns": 2_000_000, "duration_ns": None}
    assert "window" not in bench.json("stats", trace.path)


def test_ranges_are_cut_at_the_edges_and_a_failure_outside_keeps_its_test(bench):
    trace = bench.record("server", "steps=52")
    launches = starts(trace)
    opens_ns, closes_ns = launches[1], launches[-1]
    origin_ns = trace.value("SELECT start_ns FROM processes")
    add = "INSERT INTO raw_ranges (thread_id, kind, name, start_ns, end_ns) VALUES (1, ?, ?, ?, ?)"
    for kind, name, start_ns, end_ns in [
        ("test", "earlier", -1, launches[0]),
        ("test", "around", launches[0], closes_ns + 10**9),
        ("nested", "overhanging", closes_ns - 500, closes_ns + 10**9),
        ("nested", "later", closes_ns, closes_ns + 10**9),
    ]:
        change(trace.path, add, kind, name, origin_ns + start_ns, origin_ns + end_ns)
    change(trace.path, "UPDATE raw_calls SET result = 2 WHERE id = (SELECT min(created_call_id) FROM allocations)")

    rows = bench.json("stats", trace.path, *between(opens_ns, closes_ns))["ranges"]
    host_ns = {row["name"]: row["host_ns"] for row in rows if row["name"] != "request"}
    assert host_ns == {"around": closes_ns - opens_ns, "overhanging": 500}
    assert [finding["tests"] for finding in trace.findings("api-error", *between(opens_ns, closes_ns))] == [["earlier"]]


@pytest.mark.parametrize("command", READERS, ids=lambda command: command[0])
def test_a_window_without_work_is_refused(bench, command):
    trace = bench.record("server", "steps=13")
    for window in [["--delay", "1h"], ["--duration", "1ns"]]:
        complaint = bench.complaint(*command, trace.path, *window, "-o", "out")
        assert re.search(r"the window holds no launch, copy or memset; the recorded ones lie between \d", complaint)
    assert "out" not in bench.files()


@pytest.mark.parametrize("command", READERS, ids=lambda command: command[0])
def test_a_bad_time_is_refused(bench, command):
    for option, value in [("--delay", "soon"), ("--delay", "-1"), ("--duration", "0"), ("--duration", "1e30")]:
        complaint = bench.complaint(*command, FIXTURES[0], option, value)
        assert complaint == f"cuaudit: {option} takes a time like 30, 500ms or 5m, not '{value}'"


def test_a_crash_after_the_window_leaves_the_run_incomplete(bench):
    trace = bench.record("server", "steps=52", f"signal={signal.SIGKILL:d}", status=-signal.SIGKILL)
    summary = trace.report("--duration", f"{starts(trace)[2]}ns", status=2)["summary"]
    assert (summary["outcome"], summary["blind_spots"][0]) == ("incomplete", "server was killed by SIGKILL")


def test_time_counts_from_each_process_of_each_trace(bench):
    server = bench.programs / "server"
    two = bench.record("/bin/sh", "-c", '"$0" launches=40; "$0" launches=40', server, name="two.db")
    short = bench.record("server", "launches=5", name="short.db")
    delay_ns = max(starts(short) + starts(two)) + 1
    # Moves each process's start back, so that its last 30 or 10 launches lie beyond the delay.
    for process, count in [(1, 30), (2, 10)]:
        shift_ns = delay_ns - starts(two, f"c.action = 'launch' AND p.id = {process}")[-count]
        change(two.path, "UPDATE raw_processes SET start_ns = start_ns - ? WHERE id = ?", shift_ns, process)
    assert launches_in(bench, two.path, short.path, f"--delay={delay_ns}ns") == 30 + 10
    assert "traces have no work in the window" in two.blind_spots(short.path, f"--delay={delay_ns}ns")
    assert "no work" not in two.blind_spots(f"--delay={delay_ns}ns")


def test_a_recording_with_windows_keeps_its_own_edges(bench):
    """Each pause hides a wait, so an edge that was lost would give a race."""
    commands = ["start", "steps=17", "stop", "steps=7"] * 6
    trace = bench.record("server", *commands, flags=["--profiler-range"])
    launches = starts(trace)
    pauses = trace.column("SELECT g.time_ns - p.start_ns FROM gaps g, processes p WHERE kind = 'paused'")
    for opens_ns in [launches[1], pauses[2] + 1]:
        for closes_ns in [launches[-2], pauses[-2] + 1]:
            window = between(opens_ns, closes_ns)
            assert trace.alarms(*window) == []
            assert launches_in(bench, trace.path, *window) == sum(opens_ns <= at < closes_ns for at in launches)


@pytest.mark.usefixtures("untimed")
def test_findings_from_before_a_trim_stay_only_if_the_window_reaches_back_to_them(bench):
    bench.environment["STANDIN_SLEEP"] = "0"
    trace = bench.record("server", "race", f"steps={13 * 8000}", flags=["--max-size", "4MB"])
    edge_ns = trace.value("SELECT g.time_ns - p.start_ns FROM gaps g, processes p WHERE kind = 'trimmed'")
    assert rules_of(trace, "--delay", f"{edge_ns - 1000}ns") == ["stream-race"]
    assert rules_of(trace, "--delay", f"{edge_ns + 1000}ns") == []


@pytest.mark.parametrize("fixture", FIXTURES, ids=[path.stem for path in FIXTURES])
def test_two_windows_of_any_format_add_up_and_change_nothing(bench, fixture):
    trace = Trace(bench, bench.folder / "trace.db")
    shutil.copy(fixture, trace.path)
    launches = sorted(starts(trace))
    halves = [[option, f"{launches[len(launches) // 2]}ns"] for option in ["--duration", "--delay"]]
    assert sum(launches_in(bench, trace.path, *half) for half in halves) == launches_in(bench, trace.path)
    for half in halves:
        assert set(rules_of(trace, *half)) <= set(rules_of(trace))
        assert SENTENCE in bench.cuaudit("report", trace.path, "--fail-on=never", "--format=html", *half).stdout
        for kind in ["csv", "dot", "perfetto"]:
            bench.cuaudit("export", trace.path, "--format", kind, *half)
    assert essence(trace.report("--duration", "1d")) == essence(trace.report())
    assert (trace.path.read_bytes(), bench.files()) == (fixture.read_bytes(), ["trace.db"])
