"""When memory or a disk fails cuaudit, the program does not notice, and the trace is whole or says that it is not."""

import errno
import itertools
import json
import os
import shutil
import subprocess

import pytest
from harness import Trace

pytestmark = pytest.mark.standin

FAST = {"STANDIN_SLEEP": "0"}
FOREVER = 1 << 40
ERRNO_OF = {"memory": errno.ENOMEM, "files": errno.ENOSPC}


def calls(trace):
    return trace.rows("SELECT api, count(*) FROM calls WHERE action <> 'callback' GROUP BY api ORDER BY api")


def errors(report):
    return {finding["rule"] for finding in report["findings"] if finding["severity"] == "error"}


class Trial:
    """A program's undisturbed run, to hold its disturbed ones against."""

    def __init__(self, bench, command, flags=()):
        if bench.sanitized:
            pytest.skip("AddressSanitizer has to be the one that replaces malloc")
        self.bench, self.command, self.flags = bench, command, flags
        self.alone = bench.execute(bench.programs / command[0], *command[1:], env=FAST)
        whole = bench.record(*command, flags=flags, env=FAST, name="whole.db")
        self.calls, self.errors = calls(whole), errors(whole.report())

    def run(self, who, what, first, last, error, bare=False):
        """Returns whether anything failed."""
        bench, marker = self.bench, self.bench.folder / "failed"
        marker.unlink(missing_ok=True)
        (bench.folder / "trace.db").unlink(missing_ok=True)
        plan = f"{who} {what} {first} {last} {error}"
        libraries = f"{bench.programs}/libfailing.so" + f":{bench.shim}" * bare
        settings = FAST | {"FAIL": plan, "LD_PRELOAD": libraries}
        # A program must not hang at its exit until it takes the collector to be stuck, which is after a minute.
        trace = bench.record(*self.command, flags=self.flags, bare=bare, env=settings, status=None, timeout=55)
        self.check_program(trace.process, who, bare, plan)
        self.check_trace(trace, plan)
        shutil.rmtree(bench.folder / "trace.db-spool", ignore_errors=True)
        return marker.exists()

    def check_program(self, done, who, bare, plan):
        gave_up = not bare and done.returncode == 2 and done.stderr.startswith("cuaudit: ")
        assert done.returncode == 0 or gave_up, f"{plan}: {done.stderr}"
        # `run` does not start the program without a collector.
        assert done.stdout == self.alone.stdout or (gave_up and who == "collector" and not done.stdout), plan

    def check_trace(self, trace, plan):
        done = self.bench.cuaudit("report", trace.path, "--format", "json", "--fail-on", "never", status=None)
        found = errors(json.loads(done.stdout)) if done.stdout else set()
        assert found <= self.errors, plan
        if done.returncode != 2:
            assert (done.returncode, found, calls(trace)) == (0, self.errors, self.calls), plan

    def fail_each(self, who, what, lasting, numbers=None, **options):
        """Goes on until the run makes too few calls for one to fail."""
        for tried, first in enumerate(numbers or itertools.count(1)):
            error = errno.EIO if what == "files" and first % 2 else ERRNO_OF[what]
            if not self.run(who, what, first, FOREVER if lasting else first, error, **options):
                assert tried
                return


once_or_for_good = pytest.mark.parametrize("lasting", [False, True], ids=["once", "for good"])


@once_or_for_good
@pytest.mark.parametrize(
    "command",
    [
        "server steps=26 race ready",
        "ordering host_function_signals",
        "ordering child_with_edge",
        "decoding ranges",
        "chevrons-O2-shared unchecked",
        "exact graph_overlap --exact",
        "host_races graph_in_flight --host-races",
    ],
)
def test_the_shim_runs_out_of_memory(bench, command, lasting):
    words = command.split()
    flags = [word for word in words if word.startswith("--")]
    Trial(bench, words[: len(words) - len(flags)], flags).fail_each("shim", "memory", lasting)


@once_or_for_good
@pytest.mark.parametrize("what", ["memory", "files"])
def test_the_shim_fails_under_a_bare_preload(bench, what, lasting):
    """Its wait at exit opens the trace any number of times."""
    Trial(bench, ["process", "clean"]).fail_each("shim", what, lasting, range(1, 16), bare=True)


def ever_sparser(growth):
    number = 1
    while True:
        yield number
        number += 1 + int(number * growth)


@once_or_for_good
def test_the_shims_files_fail(bench, lasting):
    """So many threads make the spool grow."""
    Trial(bench, ["crowd", "at_once"]).fail_each("shim", "files", lasting, ever_sparser(0.1))


@once_or_for_good
@pytest.mark.parametrize(("what", "growth"), [("memory", 0.1), ("files", 0.02)])
def test_the_collector_fails(bench, what, growth, lasting):
    """FAILURE_GROWTH=0 tries every call, which takes long."""
    growth = float(os.environ.get("FAILURE_GROWTH", growth))
    trial = Trial(bench, ["server", "steps=13", "sleep=30", "steps=13", "race", "ready"])
    trial.fail_each("collector", what, lasting, ever_sparser(growth))


def test_a_state_that_cannot_be_saved_costs_nothing(bench):
    assert Trial(bench, ["server", "steps=65000", "sleep=1000", "race"]).run(
        "collector", "renames", 1, FOREVER, errno.EIO
    )
    assert Trace(bench, bench.folder / "trace.db").report()["summary"]["complete"]


@pytest.mark.parametrize("bare", [False, True], ids=["run", "bare"])
@pytest.mark.parametrize("mebibytes", [1, 5, 12])
def test_a_full_disk(bench, mebibytes, bare):
    own_mounts = ["unshare", *(["--map-root-user"] if os.geteuid() else []), "--mount"]
    (bench.folder / "disk").mkdir()
    mount = f"mount -t tmpfs -o size={mebibytes}m tmpfs disk"
    if subprocess.run([*own_mounts, "sh", "-c", mount], cwd=bench.folder, capture_output=True).returncode:
        pytest.skip("this system gives no mounts of one's own")
    launcher = f"env LD_PRELOAD='{bench.shim}' CUAUDIT_OUTPUT=disk/trace.db" if bare else '"$0" run -o disk/trace.db --'
    script = f"""{mount}
        {launcher} "$1" race sleep=200 steps=260000 ready; echo $?
        mount -o remount,size=500m disk
        "$0" report disk/trace.db --format json -o report.json; echo $?
        ls disk"""
    done = bench.execute(*own_mounts, "sh", "-c", script, bench.tool, bench.programs / "server", env=FAST)
    ready, status, *rest = done.stdout.split()
    assert (ready, rest) == ("ready", ["2", "trace.db"])
    assert status == "0" or (not bare and status == "2")
    report = json.loads((bench.folder / "report.json").read_text())
    assert report["summary"]["blind_spots"][0].startswith("calls are missing: ")
    assert errors(report) == ({"stream-race"} if mebibytes > 1 else set())  # No spool fits in the smallest.
