"""The probe's figures. These need the GPU to themselves."""

import json
import time
from pathlib import Path

import pytest
from harness import cuda_part

pytestmark = pytest.mark.gpu


def timed_probe(bench, *options):
    start = time.monotonic()
    results = bench.json("probe", "--device", 0, *options)
    print(f"{time.monotonic() - start:.1f} s")
    return results["measurements"], time.monotonic() - start


def test_figures_are_those_of_a_plain_loop(bench):
    bench.execute(cuda_part("nvcc"), Path(__file__).with_name("plain_copies.cu"), "-o", "plain")
    # The link's speed drifts, so the loop runs on both sides of the probe.
    before = json.loads(bench.execute(bench.folder / "plain").stdout)
    rows, seconds = timed_probe(bench, "-o", "probe.db")
    after = json.loads(bench.execute(bench.folder / "plain").stdout)
    large = [row for row in rows if row["bytes"] == 512 << 20 and row["memory"] in ("pinned", "device")]
    speeds = {(row["test"], row["method"]): row["gb_per_s"] for row in large}
    print({test: (before[test], after[test], speeds[test, "copy_engine"], speeds[test, "kernel"]) for test in before})
    for test in before:
        slower, faster = sorted((before[test], after[test]))
        assert 0.97 * slower <= speeds[test, "copy_engine"] <= 1.03 * faster
        assert speeds[test, "kernel"] >= 0.85 * slower
    assert seconds < 30


def test_quick_is_quick(bench):
    rows, seconds = timed_probe(bench, "--quick")
    assert {row["result"] for row in rows} == {"measured"}
    assert seconds < 3


def test_peer_path_between_two_contexts(bench):
    rows, _ = timed_probe(bench, "--quick", "--device", 0)
    across = [row for row in rows if row["peer"] is not None and row["peer"] != row["device"]]
    print([(row["test"], row["method"], row["peer_access"], row["result"], row["median_ns"]) for row in across])
    assert [row["result"] for row in across if not row["peer_access"]] == ["measured"] * 6
    assert {row["result"] for row in across} <= {"measured", "no_access"}
