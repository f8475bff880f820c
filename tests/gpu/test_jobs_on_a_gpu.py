"""Real NCCL and a CUDA-aware MPI, with all the ranks on one GPU."""

import os
import shutil
import signal
import socket
from pathlib import Path

import pytest
from harness import Trace, cuda_part, line_of, sites, wait_until

pytestmark = pytest.mark.gpu

WORKLOADS = Path(__file__).parent / "workloads"
ON_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


def torchrun(ranks, job):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launcher = [shutil.which("python3"), "-m", "torch.distributed.run", "--nproc-per-node", ranks]
    return [*launcher, "--master-addr", "127.0.0.1", "--master-port", port, WORKLOADS / "torch_ranks.py", job]


@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.parametrize("job", ["ddp", "fsdp", "pipeline"])
def test_a_correct_job_gets_no_alarm(bench, job, ranks):
    trace = bench.record(*torchrun(ranks, job), env=ON_LOOPBACK)
    assert trace.value("SELECT count(DISTINCT process_id) FROM messages") == ranks
    assert trace.alarms() == []
    assert "NCCL" not in trace.blind_spots()
    assert "communicator" not in trace.blind_spots()


def test_a_skipped_collective_is_explained_while_the_job_hangs(bench):
    trace = Trace(bench, bench.folder / "trace.db")
    with bench.start(bench.tool, "run", "--", *torchrun(2, "skip"), env=ON_LOOPBACK) as run:
        try:
            wait_until(lambda: "[collective-mismatch]" in bench.cuaudit("report", trace.path, status=None).stdout)
            [finding] = [f for f in trace.report(status=2)["findings"] if f["rule"] == "collective-mismatch"]
        finally:
            run.send_signal(signal.SIGTERM)
            run.communicate()
    assert finding["message"] == "rank 1 has not come to match ncclAllReduce"
    assert sites(finding)[0] == ("call", line_of("skipped", WORKLOADS / "torch_ranks.py"))


@pytest.mark.skipif("CUDA_AWARE_MPI" not in os.environ, reason="CUDA_AWARE_MPI names no Open MPI with UCX")
def test_the_first_message_from_and_to_device_memory_is_checked(bench):
    root, source = Path(os.environ["CUDA_AWARE_MPI"]), WORKLOADS / "mpi_halo.cu"
    with_mpi = [f"-I{root}/include", f"-L{root}/lib", "-lmpi", "-Xlinker", f"-rpath={root}/lib"]
    bench.execute(cuda_part("nvcc"), "-g", "-arch=native", source, "-o", "app", *with_mpi)
    launcher = [root / "bin/mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ucx", "-n", 2]
    env = {"UCX_TLS": "self,sm,cuda_copy,cuda_ipc", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
    env["OMPI_MCA_opal_cuda_support"] = "true"  # conda-forge's build turns it off.
    bug, fixed = (bench.record(*launcher, "./app", way, name=f"{way}.db", env=env) for way in ("bug", "fixed"))
    assert sorted((f["rule"], f["severity"], f["sites"][0]["line"]) for f in bug.alarms()) == [
        ("host-race", "error", line_of(mark, source)) for mark in ("send", "unpack")
    ]
    assert fixed.alarms() == []
