"""Runs the tests on the stand-in driver, or with --gpu on a real one."""

import inspect
from contextlib import suppress
from pathlib import Path

import pytest
from harness import PROJECT, Bench


def pytest_addoption(parser):
    parser.addoption("--build", default=PROJECT / "build", type=Path, help="the folder that make built into")
    parser.addoption("--gpu", action="store_true", help="use the real driver")


def pytest_ignore_collect(collection_path, config):
    """These read reports with tools that a GPU host may lack."""
    readers = ("browser", "test_baseline.py", "test_ci_formats.py", "test_export.py", "test_manual.py")
    return True if config.getoption("--gpu") and collection_path.name in readers else None


def pytest_collection_modifyitems(config, items):
    unfit = "standin" if config.getoption("--gpu") else "gpu"
    left_out = [item for item in items if item.get_closest_marker(unfit)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """A stall of the host shows in the stand-in's times, so a test of those has two spare tries."""
    for _ in range(2 if pyfuncitem.get_closest_marker("timed") else 0):
        with suppress(AssertionError, ValueError):
            pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(pyfuncitem.obj).parameters})
            return True
    return None


@pytest.fixture
def untimed(bench):
    """For tests in which such a stall must not raise a note on lost time to a warning."""
    bench.environment["CUAUDIT_NO_TIMING"] = "1"


@pytest.fixture
def bench(request, tmp_path):
    return Bench(request.config.getoption("--build").resolve(), request.config.getoption("--gpu"), tmp_path)
