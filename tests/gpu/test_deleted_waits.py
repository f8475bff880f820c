"""Correct multi-stream programs get no warning, and the default mode sees what deleting one of their waits does."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu

WORKLOADS = Path(__file__).parent / "workloads"


def variants_with(findings, *severities):
    return {test for finding in findings if finding["severity"] in severities for test in finding["tests"]}


def test_default_mode_finds_the_races_that_the_sanitizer_or_exact_finds(bench):
    command = [shutil.which("python3"), "-B", WORKLOADS / "delete_waits.py"]
    sanitized = set(bench.execute(*command, "sanitizer").stdout.split())
    exact = bench.record(*command, flags=["--exact"], name="exact.db").alarms()
    trace = bench.record(*command)
    default = trace.alarms()
    unchanged = {name for name in trace.process.stdout.split() if ":" not in name}
    racy = sanitized | variants_with(exact, "error")
    # The sanitizer takes a tensor as a whole, and so suspects correct programs that work on its slices.
    racy -= {name for name in sanitized - variants_with(exact, "error") if name.split(":")[0] in sanitized}
    proven = racy & variants_with(default, "error")
    print(f"{len(racy)} variants race, {len(proven)} are errors; not proven: {sorted(racy - proven)}")
    assert unchanged & variants_with(default + exact, "error", "warning") == set()
    assert racy - variants_with(default, "error", "warning") == set()
    assert len(proven) >= 0.9 * len(racy) >= 20


@pytest.mark.parametrize("way", ["fp16", "bf16", "compile"])
def test_stock_models_get_no_warning_on_order(bench, way):
    trace = bench.record(shutil.which("python3"), WORKLOADS / "stock_models.py", way)
    assert trace.value("SELECT count(*) FROM tensors") > 1000
    assert trace.alarms() == []
    assert trace.savings() == []  # Two steps are no loop, and the compiler's trials are not the program's.
