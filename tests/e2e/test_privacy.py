"""Who can read a recording, and what it tells of the environment."""

import stat
import subprocess

import pytest
from harness import preloaded, wait_until

both_ways = pytest.mark.parametrize("bare", [False, True], ids=["run", "bare"])


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.standin
@both_ways
@pytest.mark.parametrize("spool_dir", ["", "local"])
def test_every_file_of_a_recording_is_its_owners_alone(bench, bare, spool_dir):
    (bench.folder / "local").mkdir()
    launcher = [] if bare else [bench.tool, "run", "--"]
    settings = {"CUAUDIT_SPOOL_DIR": spool_dir, "STANDIN_SLEEP": 0} | (preloaded(bench) if bare else {})
    spools = bench.folder / "trace.db-spool"
    command = [*launcher, bench.programs / "server", "steps=26000", "read"]
    with bench.start(*command, env=settings, stdin=subprocess.PIPE, umask=0) as server:
        wait_until(lambda: list(spools.glob("*.state")))
        files = [*bench.folder.glob("trace.db*"), *spools.glob("*.spool"), *spools.glob("*.state")]
        modes = {path.suffix: mode_of(path) for path in files}
        server.communicate()
    assert modes == dict.fromkeys([".db", ".db-wal", ".db-shm", ".spool", ".state"], 0o600) | {".db-spool": 0o700}
    assert mode_of(bench.folder / "trace.db") == 0o600


@both_ways
def test_an_earlier_trace_keeps_its_mode(bench, bare):
    bench.record("process", "clean").path.chmod(0o664)
    trace = bench.record("process", "clean", bare=bare, umask=0o077)
    assert (mode_of(trace.path), trace.value("SELECT count(*) FROM processes")) == (0o664, 1 + bare)


@pytest.mark.standin
def test_an_empty_file_gives_its_mode_to_a_trace_that_is_then_trimmed(bench):
    (bench.folder / "trace.db").touch()
    (bench.folder / "trace.db").chmod(0o640)
    trace = bench.record("server", "steps=130000", flags=["--max-size", "4M"], env={"STANDIN_SLEEP": 0})
    assert (mode_of(trace.path), trace.value("SELECT count(*) FROM gaps WHERE kind = 'trimmed'")) == (0o640, 1)


@both_ways
def test_a_trace_has_only_the_cuda_and_rank_variables_and_the_tests_name(bench, bare):
    kept = {"CUDA_MODULE_LOADING": "LAZY", "RANK": "3", "SLURM_PROCID": "3"}
    near_misses = ["TOKEN", "MY_CUDA_KEY", "CUDATOKEN", "RANK_KEY", "SLURM_JWT", "NCCL_KEY", "CUAUDIT_KEY", "HOME"]
    others = dict.fromkeys(near_misses, "hunter2") | {"PYTEST_CURRENT_TEST": "test_a.py::test_b (call)"}
    others["PATH"] = f"{bench.environment['PATH']}:/hunter2"
    others["LD_LIBRARY_PATH"] = f"{bench.environment['LD_LIBRARY_PATH']}:/hunter2"
    inherited = {name: value for name, value in bench.environment.items() if name.startswith("CUDA_")}
    trace = bench.record("process", "clean", "--password=hunter2", bare=bare, env=kept | others)
    assert dict(trace.rows("SELECT name, value FROM variables")) == inherited | kept
    assert trace.column("SELECT name FROM ranges") == ["test_a.py::test_b"]
    assert b"hunter2" not in trace.path.read_bytes()
