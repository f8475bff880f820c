"""Samples of the host's stacks, and `host-stall`. The scenarios are in programs/pauses.c and python/pauses.py."""

import re
import shutil
from pathlib import Path

import pytest
from e2e.test_python import PACKAGES, every_release, install
from harness import PROJECT, find_python, line_of, sites
from retries import require_timing, retried_if_mistimed

pytestmark = pytest.mark.standin

SCRIPT = PROJECT / "tests/programs/python/pauses.py"
MS = 1_000_000


def at(mark):
    return line_of(mark, "pauses.c")


def record_python(bench, scenario, release="3.12"):
    folder = bench.folder / "site-packages/torch/utils/data"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(SCRIPT.parent / "frameworks/dataloader.py", folder)
    command = [*install(bench), f"PYTHONPATH={bench.folder}/site-packages:{PACKAGES}", find_python(release)[0]]
    return bench.record(*command, SCRIPT, scenario)


def stall_of(trace):
    sampled_ns = trace.value("SELECT total(duration_ns) FROM host_samples WHERE line")
    require_timing(sampled_ns > 150 * MS, "the sampler got too few turns")
    findings = trace.findings("host-stall")
    require_timing(findings and findings[0]["step_share"], "a stall of the machine spoiled the replay")
    return findings[0]


def needs_native_stacks():
    if not Path("/proc/self/syscall").exists():
        pytest.skip("this kernel does not show where a thread is blocked")


@retried_if_mistimed
def test_blocked_native_code_is_blamed(bench):
    needs_native_stacks()
    trace = bench.record("pauses", "blocked")
    finding = stall_of(trace)
    assert sites(finding) == [("host", at("read")), ("inner", at("poll")), ("next", at("compute"))]
    assert "blocked" in finding["sites"][0]["label"]
    assert finding["severity"] == "note"  # It may be a server that waits for a request.
    assert f"in host code at pauses.c:{at('read')}" in trace.process.stderr.splitlines()[0]
    assert f"host code, most of all at pauses.c:{at('read')}" in bench.cuaudit("stats", trace.path).stdout


@retried_if_mistimed
def test_running_native_code_is_blamed(bench):
    paranoia = Path("/proc/sys/kernel/perf_event_paranoid")
    is_filtered = not re.search(r"Seccomp:\s+0", Path("/proc/self/status").read_text())
    if not paranoia.exists() or int(paranoia.read_text()) > 2 or is_filtered:
        pytest.skip("perf events are not allowed here")
    finding = stall_of(bench.record("pauses", "running"))
    assert sites(finding)[0] == ("host", at("decode"))
    assert "computes" in finding["sites"][0]["label"]
    assert finding["severity"] == "warning"


@every_release
@retried_if_mistimed
def test_running_python_is_blamed(bench, release):
    finding = stall_of(record_python(bench, "running", release))
    assert sites(finding)[0] == ("host", line_of("tokenize", SCRIPT))
    assert "num_workers" not in finding["fix"]


@retried_if_mistimed
def test_loader_is_named_with_its_option(bench):
    trace = record_python(bench, "loading")
    finding = stall_of(trace)
    assert sites(finding)[0] == ("host", line_of("loader", SCRIPT))
    assert "data loader" in finding["message"]
    assert "num_workers" in finding["fix"]
    assert finding["severity"] == "warning"
    assert re.search(r"the rest is .*[\d.]+ ms waiting for input", trace.process.stderr.splitlines()[0])


@retried_if_mistimed
def test_more_workers_are_not_advised_when_they_keep_up(bench):
    fix = stall_of(record_python(bench, "receiving"))["fix"]
    assert ("num_workers" in fix, "pin_memory" in fix) == (False, True)


@every_release
def test_code_that_comes_and_goes_gives_only_real_files(bench, release):
    trace = record_python(bench, "churning", release)
    files = trace.column("SELECT DISTINCT file FROM raw_frames WHERE file IS NOT NULL AND module_id IS NULL")
    assert [file for file in files if not file.startswith("<") and not Path(file).exists()] == []


def test_sampler_keeps_off_the_core_that_a_feeder_is_bound_to(bench):
    assert record_python(bench, "bound_to_a_core").process.stdout == "True 1\n"


def test_program_meets_no_signal_and_no_descriptor(bench):
    assert bench.record("pauses", "watchful").process.returncode == 0


def test_sampler_is_never_the_last_thread(bench):
    assert bench.record("pauses", "leaves_by_pthread_exit").process.stdout == "left\n"


@pytest.mark.parametrize("flag", ["--no-samples", "--no-timing", "--exact"])
def test_modes_without_samples(bench, flag):
    trace = bench.record("pauses", "blocked", flags=[flag])
    assert trace.value("SELECT count(*) FROM raw_threads WHERE name = 'cuaudit'") == 0
    assert trace.value("SELECT count(*) FROM host_samples") == 0


@pytest.mark.usefixtures("virtual_clock")
def test_without_samples_the_next_call_is_named(bench):
    [finding] = bench.record("waste", "training").findings("host-stall")
    assert sites(finding) == [("host", line_of("training", "waste.c"))]
    assert finding["message"] == "the GPU waits for host code, which takes 3.0 ms a step"
    assert finding["step_saving_ns"] == pytest.approx(3 * MS, rel=0.05)
