"""64 threads in a shim that is built with ThreadSanitizer. `make test-threads` builds it and runs this."""

import platform
import shutil
import subprocess

import pytest
from harness import PROJECT, Bench, Trace

THREADS, ROUNDS = 64, 40

# ThreadSanitizer needs its own parts of the address space, which a kernel's random layout may take.
FIXED_LAYOUT = ["setarch", platform.machine(), "-R"]

SANITIZER_OPTIONS = [
    f"suppressions={PROJECT}/tests/threads/meant.supp",
    "history_size=7",  # A suppression cannot match a stack that was forgotten.
    "intercept_tls_get_addr=0",  # It takes thread storage 16 bytes into a page for glibc 2.19's, and crashes.
]


def launcher_that_starts(bench):
    for launcher in (FIXED_LAYOUT, []):
        if shutil.which((launcher or ["env"])[0]):
            with bench.start(*launcher, bench.programs / "crowd", stderr=subprocess.STDOUT) as usage:
                said = usage.communicate()[0]
            if said.startswith("usage:"):
                return launcher
    pytest.skip(f"ThreadSanitizer cannot start on this kernel: {said}")


@pytest.mark.parametrize("mode", ["", "ALL_CALLS", "NO_TIMING", "EXACT", "HOST_RACES"])
def test_crowd(bench, mode):
    sanitized = Bench(bench.build / "threads", False, bench.folder)
    assert b"__tsan_init" in sanitized.shim.read_bytes()
    # The shim finds the ordinary collector on PATH. Only the program can run with this shim preloaded.
    settings = {"PATH": f"{bench.tool.parent}:{bench.environment['PATH']}", "STANDIN_SLEEP": 0}
    settings["TSAN_OPTIONS"] = " ".join(SANITIZER_OPTIONS)
    settings["STANDIN_FREE_MIB"] = 200  # For two of --exact's ledgers, whose shadow memory takes long to fill.
    command = ["env", f"LD_PRELOAD={sanitized.shim}", sanitized.programs / "crowd", "at_once"]
    done = sanitized.execute(
        *launcher_that_starts(sanitized), *command, env=settings | ({f"CUAUDIT_{mode}": 1} if mode else {})
    )
    assert (done.stdout, done.stderr) == ("ok\n", "")

    trace = Trace(bench, bench.folder / "trace.db")
    report = trace.report()
    assert (report["summary"]["complete"], report["summary"]["errors"]) == (True, 0)
    rounds = THREADS * ROUNDS
    assert [trace.count(api) for api in ("cuLaunchKernel", "cuEventRecord", "cuStreamWaitEvent")] == [rounds] * 3
    assert trace.value("SELECT count(*) FROM copies") == 2 * rounds
    assert trace.value("SELECT count(*) FROM launches WHERE kernel = 'fill'") == rounds
    assert trace.value("SELECT count(gpu_ns) FROM launches") == (0 if mode in ("NO_TIMING", "EXACT") else rounds)
    assert trace.value("SELECT count(*) > 0 FROM kernel_extents") == (mode == "EXACT")
    assert trace.value("SELECT count(*) FROM ranges WHERE name = 'round' AND end_ns") == rounds
    assert trace.value("SELECT count(DISTINCT thread_id) FROM calls WHERE action = 'launch'") == 2 * THREADS
