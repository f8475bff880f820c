"""Programs built by nvcc: launch stubs, static and shared runtimes, stripped binaries."""

import shutil
import subprocess

import pytest
from harness import line_of, sites

LAUNCHES = ["first launch", "second launch", "template launch"]


def at(mark):
    return line_of(mark, "chevrons.cu")


def program(bench, level, runtime):
    return f"chevrons-{level}-{'nvidia' if bench.gpu and runtime == 'static' else runtime}"


def strip(bench, name, *options):
    """Returns a stripped copy, and leaves its debug file in the folder `debug`."""
    (bench.folder / "debug").mkdir()
    original, stripped = bench.programs / name, bench.folder / "app"
    subprocess.run(["objcopy", "--only-keep-debug", original, bench.folder / "debug/any-name"], check=True)
    subprocess.run(["strip", *options, original, "-o", stripped], check=True)
    return stripped


@pytest.fixture(params=["O0", "O2"])
def level(request):
    return request.param


@pytest.fixture(params=["static", "shared"])
def runtime(request):
    return request.param


def test_launch_is_blamed_on_its_line_not_on_the_stub(bench, level, runtime):
    trace = bench.record(program(bench, level, runtime), "checked")
    findings = trace.alarms()
    assert [(f["rule"], sites(f)) for f in findings] == [("launch-config", [("launch", at(mark))]) for mark in LAUNCHES]
    assert [f["sites"][0]["kernel"] for f in findings] == ["plain", "plain", "app::templated<int>"]
    [copy] = trace.findings("pageable-copy")
    assert (copy["sites"][0]["call"], copy["sites"][0]["line"]) == ("cudaMemcpy", at("download"))
    [leak] = trace.findings("leak")
    assert (leak["sites"][0]["call"], leak["sites"][0]["line"]) == ("cudaMalloc", at("allocated"))


def test_all_calls_changes_no_finding_and_keeps_gpu_times(bench, runtime):
    trace = bench.record(program(bench, "O0", runtime), "checked", flags=["--all-calls"])
    assert [f["rule"] for f in trace.alarms()] == ["launch-config"] * 3
    assert trace.value("SELECT gpu_ns FROM launches WHERE result = 0") > 0
    assert trace.count("cuCtxGetCurrent") + trace.count("cuGetProcAddress_v2") > 0
    assert trace.value("SELECT count(*) FROM runtime_records WHERE api = 'cudaGetLastError' AND result") == 3


@pytest.mark.parametrize(
    ("runtime", "flags", "seen"), [("shared", [], True), ("static", ["--all-calls"], True), ("static", [], False)]
)
def test_unchecked_error_needs_visible_checks(bench, level, runtime, flags, seen):
    trace = bench.record(program(bench, level, runtime), "unchecked", flags=flags)
    expected = [("warning", [("launch", at("unchecked launch"))])] if seen else []
    assert [(f["severity"], sites(f)) for f in trace.findings("unchecked-error")] == expected
    assert ("--all-calls shows them" in trace.blind_spots()) is not seen


def test_direct_launch_returns_its_error_and_is_not_unchecked(bench):
    findings = bench.record("chevrons-O0-shared", "direct_launch").alarms()
    assert [f["rule"] for f in findings] == ["launch-config"]


def test_errors_that_never_reach_the_driver(bench):
    shared = bench.record("chevrons-O0-shared", "refused_by_runtime").alarms()
    assert [(f["severity"], f["message"], sites(f)) for f in shared] == [
        ("error", "cudaMemcpy failed with cudaErrorInvalidMemcpyDirection", [("call", at("bad kind"))]),
        ("warning", "cudaSetDevice failed with cudaErrorInvalidDevice", [("call", at("bad device"))]),
    ]
    static = bench.record(program(bench, "O0", "static"), "refused_by_runtime", flags=["--all-calls"]).alarms()
    assert sorted(f["message"] for f in static) == [f["message"] for f in shared]
    assert [sites(f) for f in static] == [[("before", at("allocated"))]] * 2


def test_runtime_launch_on_a_foreign_stream_is_a_warning(bench, runtime):
    [finding] = bench.record(program(bench, "O0", runtime), "foreign_stream").alarms()
    assert (finding["rule"], finding["severity"]) == ("foreign-stream", "warning")
    assert sites(finding)[0] == ("use", at("foreign launch"))


@pytest.mark.parametrize("flags", [[], ["--all-calls"]])
def test_failures_that_the_runtime_mends_are_no_findings(bench, runtime, flags):
    trace = bench.record(program(bench, "O0", runtime), "lazy_contexts", flags=flags)
    assert trace.report()["findings"] == []


def test_structures_pass_by_value(bench):
    trace = bench.record("chevrons-O2-shared", "by_value")
    assert trace.process.stdout == "ok\n"
    assert trace.value("SELECT count(*) FROM calls WHERE runtime_api = 'cudaMemset3D'") > 0
    assert trace.alarms() == []


@pytest.mark.parametrize("options", [["--strip-all"], ["--strip-debug"]])
def test_stripped_program_has_distinct_sites_that_debug_dir_resolves(bench, level, options):
    trace = bench.record(strip(bench, program(bench, level, "static"), *options), "checked")
    blamed = [finding["sites"][0] for finding in trace.alarms()]
    assert [(site["file"], site["line"], site["module"]) for site in blamed] == [
        (None, None, f"{bench.folder}/app")
    ] * 3
    assert len({site["offset"] for site in blamed}) == 3
    assert "app lacks line information" in trace.blind_spots()
    offsets = [hex(site["offset"]) for site in blamed]
    lines = subprocess.check_output(["addr2line", "-i", "-e", bench.folder / "debug/any-name", *offsets], text=True)
    assert all(f"chevrons.cu:{at(mark)}" in lines for mark in LAUNCHES)
    assert {site["call"] for site in blamed} == {"cudaLaunchKernel"}

    (bench.folder / "app").unlink()
    resolved = trace.alarms("--debug-dir", "debug")
    assert [sites(finding) for finding in resolved] == [[("launch", at(mark))] for mark in LAUNCHES]


def test_report_needs_neither_binary_nor_source(bench):
    copy = shutil.copy(bench.programs / "chevrons-O0-shared", bench.folder / "app")
    trace = bench.record(copy, "unchecked")
    copy.unlink()
    text = bench.cuaudit("report", trace.path, status=1).stdout
    assert f"chevrons.cu:{at('unchecked launch')} in unchecked" in text
    assert trace.value("SELECT count(*) FROM frames WHERE source LIKE '%plain<<<1, 2048>>>(out);%'") > 0


def test_fingerprints_are_distinct_and_survive_another_build(bench):
    one, other = (bench.record(f"chevrons-{level}-shared", "checked").alarms() for level in ("O0", "O2"))
    assert [f["fingerprint"] for f in one] == [f["fingerprint"] for f in other]
    assert len({f["fingerprint"] for f in one}) == 3
