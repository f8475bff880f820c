"""Findings name the tests that showed them."""

import json
import sys
from xml.etree import ElementTree

import pytest
from harness import change

pytestmark = pytest.mark.usefixtures("untimed")

PYTEST_SUITE = """
import ctypes
import pytest

driver = ctypes.CDLL("libcuda.so.1")


def overrun():
    context, buffer = ctypes.c_void_p(), ctypes.c_uint64()
    assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == driver.cuMemAlloc_v2(ctypes.byref(buffer), ctypes.c_size_t(256)) == 0
    assert driver.cuMemsetD8_v2(buffer, 0, ctypes.c_size_t(1 << 30)) != 0
    assert driver.cuMemFree_v2(buffer) == 0


@pytest.mark.parametrize("size", ["small (a)", "large"])
def test_overrun(size):
    overrun()


def test_without_cuda():
    assert driver


class TestBuffers:
    def test_on_purpose(self):
        overrun()
"""


def suppressed(trace, entry):
    (trace.bench.folder / "known.supp").write_text(entry)
    return [(finding["tests"], finding["count"]) for finding in trace.alarms("--suppress", "known.supp")]


def test_google_test_is_named_by_its_frames(bench):
    trace = bench.record("google_suite", env={"CUAUDIT_LABEL": "the whole program", "LSAN_OPTIONS": "detect_leaks=0"})
    [finding] = trace.alarms()
    assert finding["tests"] == ["Buffers.rejects_an_overrun", "Pattern.Fills", "Typed.Fills", "snake.suite_Fills"]
    assert suppressed(trace, "* test:Buffers.*\n* test:snake_suite.Fills\n* test:Pattern.*") == [(["Typed.Fills"], 2)]


@pytest.mark.standin
def test_pytest_is_named_by_its_current_test(bench):
    (bench.folder / "test_gpu.py").write_text(PYTEST_SUITE)
    command = ["-m", "pytest", "-p", "no:cacheprovider", "test_gpu.py"]
    trace = bench.record(sys.executable, "-B", *command, env={"LSAN_OPTIONS": "detect_leaks=0"})
    names = ["TestBuffers::test_on_purpose", "test_overrun[large]", "test_overrun[small (a)]"]
    [finding] = trace.alarms()
    assert finding["tests"] == [f"test_gpu.py::{name}" for name in names]
    assert trace.value("SELECT count(*) FROM ranges WHERE kind = 'test' AND end_ns > start_ns") == 4
    entries = "api-error test:TestBuffers::*\napi-error test:test_overrun[large]"
    assert suppressed(trace, entries) == [(["test_gpu.py::test_overrun[small (a)]"], 1)]


def test_label_names_a_process_or_a_part_of_it(bench):
    stages = ["race", "label=second", "convert", "label=third", "race", "race", "label=", "race"]
    trace = bench.record("pipeline", *stages, env={"CUAUDIT_LABEL": "first"})
    assert suppressed(trace, "") == [(["first", "third"], 4)]
    assert suppressed(trace, "stream-race test:first") == [(["third"], 3)]
    assert "= tests: first, third\n" in trace.process.stderr
    cases = ElementTree.fromstring(bench.cuaudit("report", trace.path, "--format", "junit", status=1).stdout)
    assert [case.get("classname") for case in cases.findall(".//testcase[failure]")] == ["first", "third"]


@pytest.mark.standin
def test_ctest_over_thousands_of_processes_gives_one_report(bench):
    count = 300 if bench.sanitized else 3000
    lines = []
    for i in range(count):
        command = "true" if i % 3 == 0 else f'"{bench.programs}/pipeline" {"race" if i in (7, 200) else "convert"}'
        lines += [
            f"add_test(case{i} {command})",
            f"set_tests_properties(case{i} PROPERTIES ENVIRONMENT CUAUDIT_LABEL=case{i})",
        ]
    (bench.folder / "CTestTestfile.cmake").write_text("\n".join(lines))
    done = bench.cuaudit(
        "run",
        "--fail-on",
        "error",
        "--write",
        "json=report.json",
        "--",
        "ctest",
        "-j16",
        status=1,
        env={"LSAN_OPTIONS": "detect_leaks=0"} if bench.sanitized else {},
    )
    assert "100% tests passed" in done.stdout
    report = json.loads((bench.folder / "report.json").read_text())
    assert (report["summary"]["processes"], report["summary"]["complete"]) == (count * 2 // 3, True)
    alarms = [(f["rule"], f["count"], f["tests"]) for f in report["findings"] if f["severity"] != "note"]
    assert alarms == [("stream-race", 2, ["case200", "case7"])]


def test_a_conflict_with_a_fixture_is_named_by_its_other_side(bench):
    trace = bench.record("pipeline", "race", env={"CUAUDIT_LABEL": "the whole program"})
    rename = "UPDATE raw_frames SET function = ? WHERE function = ?"
    change(trace.path, rename, "Frames_Clears_Test::TestBody", "clear")
    assert suppressed(trace, "") == [(["Frames.Clears"], 1)]
    assert suppressed(trace, "* test:Frames.Clears") == []
    change(trace.path, rename, "Frames_Marks_Test::TestBody", "mark")
    assert suppressed(trace, "") == [(["Frames.Marks"], 1)]
