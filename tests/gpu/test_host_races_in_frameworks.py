"""--host-races under real frameworks, and on its acceptance case."""

import shutil
from pathlib import Path

import pytest
from harness import cuda_part

pytestmark = pytest.mark.gpu

HERE = Path(__file__).parent


def python(workload, *arguments):
    return [shutil.which("python3"), HERE / f"workloads/{workload}.py", *arguments]


def culprit_of(source):
    [number] = [n for n, line in enumerate(source.read_text().splitlines(), 1) if line.endswith(" culprit")]
    return number


def audit(bench, *command, name="trace.db"):
    trace = bench.record(*command, flags=["--host-races"], name=name)
    touches = "SELECT action, function, file, line, count(*) FROM calls WHERE action IN ('host_read', 'host_write')"
    print("touches:", trace.rows(f"{touches} GROUP BY 1, 2, 3, 4"), trace.process.stderr, sep="\n")
    return trace


def blame(trace):
    first_sites = [(alarm, alarm["sites"][0]) for alarm in trace.alarms()]
    return [(a["rule"], a["severity"], Path(site["file"] or "").name, site["line"]) for a, site in first_sites]


@pytest.mark.parametrize(
    "workload", ["torch_staging", "torch_prefetch", "torch_graphs", "torch_ddp", "cupy_streams", "jax_training"]
)
def test_correct_program_gets_its_usual_results_and_no_alarm(bench, workload):
    alone = bench.execute(*python(workload))
    trace = audit(bench, *python(workload))
    assert blame(trace) == []
    # Some of them add floats atomically, so the last digits vary from run to run.
    for ours, theirs in zip(trace.process.stdout.split(), alone.stdout.split(), strict=True):
        assert ours == theirs or float(ours) == pytest.approx(float(theirs), rel=1e-2)


def test_pinned_tensor_refilled_too_early(bench):
    trace = audit(bench, *python("torch_staging", "bug"))
    assert blame(trace) == [("host-race", "error", "torch_staging.py", culprit_of(HERE / "workloads/torch_staging.py"))]


def test_staging_buffer_refilled_too_early(bench):
    source = HERE / "cases/pinned_staging_reuse.cu"
    bench.execute(cuda_part("nvcc"), "-arch=native", "-g", source, "-o", "app")
    assert blame(audit(bench, bench.folder / "app", "bug")) == [("host-race", "error", source.name, culprit_of(source))]
    assert blame(audit(bench, bench.folder / "app", "fixed", name="fixed.db")) == []
