"""Whatever is killed, and whenever, every call that had returned is in the trace."""

import mmap
import os
import random
import signal
import struct
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from harness import Trace, collectors_of, find_python, has_ended, line_of, preloaded, wait_until
from retries import require_timing, retried_if_mistimed

pytestmark = pytest.mark.standin

REQUEST = [
    "allocate_async", "memset", "create", "event_record", "stream_wait", "launch", "copy", "graph_launch",
    "event_record", "stream_wait", "free_async", "destroy", "stream_sync",
]  # fmt: skip
STEPS = 26_000  # Enough for the collector to reuse its chunks.


def kill_collectors(bench):
    collectors = collectors_of(bench)
    for collector in collectors:
        with suppress(ProcessLookupError):
            os.kill(collector, signal.SIGKILL)
    return collectors


def replace_collector(bench):
    killed = kill_collectors(bench)
    wait_until(lambda: all(map(has_ended, killed)))
    bench.start(bench.tool, "collect", bench.folder / "trace.db", stdout=None, stderr=subprocess.DEVNULL)


class Server:
    def __init__(self, bench, *commands, env=None):
        self.bench, self.trace = bench, Trace(bench, bench.folder / "trace.db")
        (bench.folder / "steps").write_bytes(bytes(8))
        with open(bench.folder / "steps", "r+b") as file:
            self.counter = mmap.mmap(file.fileno(), 8)
        settings = preloaded(bench) | {"STANDIN_SLEEP": "0"} | (env or {})
        self.process = bench.start(
            bench.programs / "server", "count", "ready", *commands, env=settings, stdin=subprocess.PIPE
        )
        assert self.process.stdout.readline() == "ready\n"

    def steps(self):
        return struct.unpack("Q", self.counter)[0]

    def check(self, errors=0):
        """The steps are all there, once each and in order, with all that they refer to."""
        self.process.communicate()
        trace = self.trace
        report = (trace.despite_a_kill() if self.process.returncode < 0 else trace).report()
        assert report["summary"]["complete"]
        assert report["summary"]["errors"] == errors
        actions = trace.column("SELECT action FROM calls WHERE function = 'take_step' AND result = 0 ORDER BY id")
        assert len(actions) - self.steps() in (0, 1)
        assert actions == (REQUEST * (len(actions) // len(REQUEST) + 1))[: len(actions)]
        assert trace.value("SELECT count(*) FROM objects WHERE variant IN ('unseen', 'unknown')") == 0
        assert trace.value("SELECT count(*) FROM objects WHERE kind = 'event'") == 1 + actions.count("create")
        assert trace.value("SELECT count(*) FROM launches WHERE result = 0 AND kernel IS NOT 'fill'") == 0
        assert trace.value("SELECT count(*) FROM ranges") - actions.count("allocate_async") in (0, 1)
        assert trace.value("SELECT count(*) FROM processes") == 1
        wait_until(lambda: self.bench.files() == ["steps", "trace.db"])
        return trace


@pytest.mark.parametrize("seed", range(200))
def test_kill_at_a_seeded_moment(bench, seed):
    if bench.sanitized and seed % 10:
        pytest.skip("a tenth is enough under the sanitizers")
    chance = random.Random(seed)
    victims = chance.choice([["program"], ["collector"], ["collector", "program"], ["program", "collector"]])
    server = Server(bench, f"steps={STEPS // 2}", f"thread={STEPS // 4}", f"steps={STEPS // 4}", "read")
    moment = chance.randrange(STEPS)
    while server.steps() < moment:
        time.sleep(0.0005)
    for victim in victims:
        time.sleep(chance.choice([0, 0, 0.01, 0.05, 0.15]) if victim == "collector" else 0)
        server.process.kill() if victim == "program" else kill_collectors(bench)
    server.check()
    assert "program" in victims or server.steps() == STEPS


@pytest.mark.parametrize("pages_written", ["all", "not the last"])
def test_a_change_under_a_journal_that_a_kill_cut_short_is_undone(bench, pages_written):
    """SQLite uses a journal for the collector's first and last changes, and a log for those between."""
    trace = bench.record("process", "clean")
    report = trace.report()
    dying = (
        "import os, sqlite3; db = sqlite3.connect('trace.db'); db.execute('PRAGMA cache_size = 1'); "
        "db.execute('BEGIN'); db.execute('CREATE TABLE more AS SELECT zeroblob(999999)'); os._exit(0)"
    )
    bench.execute(sys.executable, "-c", dying)
    assert bench.files() == ["trace.db", "trace.db-journal"]
    if pages_written != "all":
        with open(trace.path, "r+b") as file:
            file.seek(28)  # The header's count of pages.
            file.write(struct.pack(">I", 1_000_000))
    assert trace.report() == report
    assert bench.files() == ["trace.db"]
    assert trace.rows("SELECT name FROM sqlite_schema WHERE name = 'more'") == []


def test_each_new_collector_goes_on_from_the_last(bench):
    rounds = 4
    server = Server(bench, *[f"steps={STEPS}", "read"] * rounds, "race")
    for done in range(1, rounds + 1):
        stored = "SELECT count(*) FROM calls WHERE function = 'take_step'"
        wait_until(lambda: server.trace.value(stored) == done * STEPS)  # noqa: B023
        assert [path.suffix for path in sorted((bench.folder / "trace.db-spool").iterdir())] == [".spool", ".state"]
        replace_collector(bench)
        server.process.stdin.write("\n")
        server.process.stdin.flush()
    trace = server.check(errors=1)
    [race] = trace.findings("stream-race")
    assert [site["line"] for site in race["sites"][:3]] == [
        line_of(mark, "server.c") for mark in ("race", "node", "data")
    ]
    assert trace.value("SELECT count(*) FROM launches WHERE gpu_ns IS NULL") == 0
    assert trace.value("SELECT count(*) FROM gpu_activities WHERE call_id IS NULL") == 0
    assert trace.value("SELECT count(*) FROM gpu_activities WHERE kernel = 'fill'") == rounds * STEPS // len(REQUEST)


def steps_of_each_process(trace):
    sql = "SELECT action FROM calls WHERE function = 'take_step' AND process_id = ? AND start_ns >= ? ORDER BY id"
    edges = "SELECT id, coalesce((SELECT time_ns FROM gaps WHERE kind = 'trimmed' AND process_id = p.id), 0)"
    return [trace.column(sql, *row) for row in trace.rows(f"{edges} FROM processes p")]


@pytest.mark.parametrize("max_size", ["", "4M"])
@pytest.mark.parametrize("seed", range(3))
def test_collectors_are_killed_over_several_processes(bench, seed, max_size):
    """One process is quiet, one slow and one busy, so that a trim overtakes what was saved of the first two."""
    chance, trace = random.Random(seed), Trace(bench, bench.folder / "trace.db")
    rounds, paces = 4, [7, 5_003, 20_001]
    settings = preloaded(bench) | {"STANDIN_SLEEP": "0", "CUAUDIT_MAX_SIZE": max_size}
    servers = []
    for pace in paces:
        commands = ["ready", "read", f"steps={pace}"] * rounds + [f"steps={-rounds * pace % len(REQUEST)}"]
        servers.append(bench.start(bench.programs / "server", *commands, env=settings, stdin=subprocess.PIPE))
        assert servers[-1].stdout.readline() == "ready\n"
    for _ in range(rounds - 1):
        for server in servers:
            server.stdin.write("\n")
            server.stdin.flush()
        time.sleep(chance.uniform(0.1, 1))
        replace_collector(bench)
    for server in chance.sample(servers, len(servers)):
        server.communicate()
    report = trace.report()
    assert (report["summary"]["complete"], report["summary"]["processes"]) == (True, len(paces))
    true_rules = {"leak", "redundant-sync", "false-dependency", "host-stall"}  # The servers do wait for their input.
    assert {finding["rule"] for finding in report["findings"]} <= true_rules
    for pace, actions in zip(paces, steps_of_each_process(trace), strict=True):
        all_steps = REQUEST * -(-rounds * pace // len(REQUEST))
        assert actions == all_steps[len(all_steps) - len(actions) if max_size else 0 :]
    assert trace.value("SELECT count(*) FROM calls WHERE result IS NULL") == 0
    assert trace.value("SELECT count(*) FROM objects WHERE variant IN ('unseen', 'unknown')") == 0
    assert trace.value("SELECT count(*) FROM calls WHERE api = 'cuInit'") == len(paces)


@pytest.mark.parametrize("max_size", ["", "4M"])
def test_collectors_are_killed_while_threads_come_and_go(bench, max_size):
    rounds, threads = 6, 100
    commands = [f"threads={threads}", f"steps={STEPS // 2}", "read"] * rounds
    server = Server(bench, *commands, env={"CUAUDIT_MAX_SIZE": max_size})
    per_round = threads * len(REQUEST) + STEPS // 2
    for done in range(1, rounds):
        wait_until(lambda: server.steps() == done * per_round)  # noqa: B023
        server.process.stdin.write("\n")
        server.process.stdin.flush()
        wait_until(lambda: server.steps() > done * per_round + 500)  # noqa: B023
        replace_collector(bench)
    server.process.communicate()
    trace = server.trace
    assert trace.report()["summary"]["complete"]
    [actions], all_steps = steps_of_each_process(trace), REQUEST * (rounds * per_round // len(REQUEST))
    assert actions == all_steps[len(all_steps) - len(actions) if max_size else 0 :]
    assert trace.value("SELECT count(*) FROM raw_calls") == trace.value("SELECT count(*) FROM calls")
    if not max_size:
        assert trace.value("SELECT count(DISTINCT thread_id) FROM calls") == 1 + rounds * threads


@retried_if_mistimed
def test_a_wait_outside_the_window_goes_even_if_it_outlasts_a_collector(bench):
    # With all calls, the launches fill the spool even outside the window.
    settings = {"CUAUDIT_PROFILER_RANGE": 1, "CUAUDIT_ALL_CALLS": 1, "STANDIN_SLEEP": 1}
    began = time.monotonic()
    server = Server(bench, "hang_aside=3", "sleep=100", "launches=30000", "join", "_exit", env=settings)
    wait_until(lambda: list(bench.folder.glob("*-spool/*.state")))
    kill_collectors(bench)
    stored_waits = server.trace.value("SELECT count(*) FROM calls WHERE line = ?", line_of("hang", "server.c"))
    seconds = time.monotonic() - began
    assert (server.process.communicate()[1], server.process.returncode) == ("", 0)
    assert server.trace.report()["blocked"] == []
    require_timing(seconds < 3, "the wait may have ended before the collector did")
    assert stored_waits == 1


def test_python_lines_survive_a_new_collector(bench):
    script = bench.folder / "loop.py"
    script.write_text(
        "import ctypes, sys\n"
        "driver, context = ctypes.CDLL('libcuda.so.1'), ctypes.c_void_p()\n"
        "driver.cuInit(0); driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0); driver.cuCtxSetCurrent(context)\n"
        "for call in (driver.cuCtxSynchronize, driver.cuProfilerStop):\n"
        "    for _ in range(40000): call()\n"
        "    sys.stdin.readline()\n"
    )
    trace = Trace(bench, bench.folder / "trace.db")
    settings = preloaded(bench) | {"LSAN_OPTIONS": "detect_leaks=0"}
    with bench.start(find_python("3.12")[0], script, env=settings, stdin=subprocess.PIPE) as process:
        wait_until(lambda: list(bench.folder.glob("*-spool/*.state")))
        os.kill(*collectors_of(bench), signal.SIGKILL)
        process.communicate("\n\n")
    assert trace.value("SELECT count(*) FROM calls WHERE file LIKE '%loop.py' AND line = 5") == 80000


@pytest.mark.parametrize("end", [f"signal={signal.SIGSEGV:d}", f"signal={signal.SIGTERM:d}", "_exit", "exec"])
def test_other_ends_lose_nothing_even_without_a_collector(bench, end):
    server = Server(bench, f"steps={STEPS}", "read", "steps=100", end, env={"ASAN_OPTIONS": "handle_segv=0"})
    wait_until(lambda: server.steps() == STEPS)
    kill_collectors(bench)
    assert server.check().column("SELECT ending FROM processes") == ["abrupt"]
    assert server.steps() == STEPS + 100


def test_a_damaged_state_is_a_known_loss(bench):
    server = Server(bench, f"steps={STEPS}", "read", "_exit")
    wait_until(lambda: list(bench.folder.glob("*-spool/*.state")))
    kill_collectors(bench)
    server.process.communicate()
    [state] = bench.folder.glob("*-spool/*.state")
    state.write_bytes(state.read_bytes()[:-100])
    assert "a collector stopped" in server.trace.report(status=2)["summary"]["blind_spots"][0]
    assert bench.files() == ["steps", "trace.db"]


def test_run_recovers_from_the_death_of_its_collector(bench):
    command = [
        bench.tool,
        "run",
        "--fail-on",
        "error",
        "--",
        bench.programs / "server",
        f"steps={STEPS}",
        "ready",
        "read",
        "race",
    ]
    with bench.start(*command, stdin=subprocess.PIPE, env={"STANDIN_SLEEP": "0"}) as run:
        run.stdout.readline()
        children = subprocess.check_output(["pgrep", "-x", "cuaudit", "-P", str(run.pid)], text=True)
        os.kill(int(children), signal.SIGKILL)
        _, report = run.communicate()
    assert (run.returncode, "error[stream-race]" in report, "incomplete" in report) == (1, True, False)
