"""A build against one major release's headers, on programs and stand-ins that were built against the other's."""

import pytest
from e2e.test_interception import exports
from harness import PROJECT, Bench
from main_job import check_main_job, use_installation
from portable import *  # noqa: F403
from portable_nvcc import *  # noqa: F403


@pytest.fixture(params=["12 audits 12", "12 audits 13", "13 audits 12"])
def bench(request, tmp_path):
    build = request.config.getoption("--build").resolve()
    builds = {"12": build / "cuda12", "13": build}
    auditor, _, audited = request.param.split()
    if (auditor, audited, request.node.originalname) == ("12", "13", "test_copies_and_memsets"):
        request.applymarker(pytest.mark.xfail(strict=True, reason="the headers of 12 lack cuMemcpyBatchAsync_v2"))
    for major, folder in builds.items():
        knows_13 = b"cuMemGetDefaultMemPool" in (folder / "lib/libcuaudit.so").read_bytes()
        assert knows_13 == (major == "13"), f"{folder} must be built against the headers of CUDA {major}"
    return use_installation(Bench(builds[audited], False, tmp_path), builds[auditor])


def test_main_job(bench):
    check_main_job(bench)


def test_build_for_13_wraps_every_export_of_the_driver_of_12(request):
    [driver] = PROJECT.glob(".deps/cuda12/targets/*/lib/stubs/libcuda.so")
    theirs = {name for name in exports(driver) if not name.startswith("cudbg")}  # The debugger's.
    assert len(theirs) > 400
    assert theirs - exports(request.config.getoption("--build") / "lib/libcuaudit.so") == set()
