"""A build against one major release's headers, on programs and stand-ins that were built against the other's."""

import pytest
from harness import Bench
from main_job import check_main_job, use_installation
from portable import *  # noqa: F403
from portable_nvcc import *  # noqa: F403


@pytest.fixture(params=["12 audits 12", "12 audits 13", "13 audits 12"])
def bench(request, tmp_path):
    build = request.config.getoption("--build").resolve()
    builds = {"12": build / "cuda12", "13": build}
    auditor, _, audited = request.param.split()
    for major, folder in builds.items():
        knows_13 = b"cuMemGetDefaultMemPool" in (folder / "lib/libcuaudit.so").read_bytes()
        assert knows_13 == (major == "13"), f"{folder} must be built against the headers of CUDA {major}"
    return use_installation(Bench(builds[audited], False, tmp_path), builds[auditor])


def test_main_job(bench):
    check_main_job(bench)
