"""Every route to an entry point is recorded, and none behaves differently for it."""

import re
import subprocess

import pytest
from api_table import parse_table, row_for
from harness import PROJECT, change, cuda_part
from library_table import parse_library

FOR_HOST_RACES = """
    sigaction signal bsd_signal sysv_signal __sysv_signal sigprocmask pthread_sigmask mprotect munmap
    read pread pread64 readv preadv preadv64 recv recvfrom recvmsg fread fread_unlocked
    preadv2 preadv64v2 pwritev2 pwritev64v2 __recvfrom_chk __fread_unlocked_chk
    __read_chk __pread_chk __pread64_chk __recv_chk __fread_chk
    write pwrite pwrite64 writev pwritev pwritev64 send sendto sendmsg fwrite fwrite_unlocked"""


def exports(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(r" T (\w+)", listing))


def toolkit_library(name):
    return next(path for folder in ("", "stubs") for path in sorted((cuda_part("lib") / folder).glob(name)))


@pytest.mark.parametrize("library", ["libcuda.so*", "libcudart.so*"])
def test_every_export_of_the_toolkit_is_wrapped(bench, library):
    theirs = {name for name in exports(toolkit_library(library)) if not name.startswith("cudbg")}  # The debugger's.
    assert len(theirs) > 400
    assert theirs - exports(bench.shim) == set()


def test_shim_exports_nothing_else(bench):
    others = {name for name in exports(bench.shim) if not re.match(r"cu[A-Z]|(__)?cuda[A-Z]|cupti[A-Z]", name)}
    ours = {"dlsym", "dlclose", "InitializeInjectionNvtx2", "__asan_default_options", "cuaudit_receive"}
    ours |= {"InitializeInjectionNvtxExtension", "__gmon_start__"}
    ours.add("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE")
    ours |= {f"exec{form}" for form in ("l", "le", "lp", "v", "ve", "vp", "vpe")}
    ours |= {"posix_spawn", "posix_spawnp", "system", "popen", "_exit", "_Exit", "quick_exit"}
    libraries = map(parse_library, (PROJECT / "src/shim/libs").glob("*.table"))
    ours |= {name for library in libraries for function in library.functions for name in function.names}
    assert others == ours | {"setenv", "unsetenv", "putenv"} | set(FOR_HOST_RACES.split())


def test_every_row_of_the_table_describes_some_entry_point(bench):
    rows = parse_table(PROJECT / "src/shim/driver/api.table")
    used = [row_for(rows, name) for name in exports(bench.shim)]
    unused = {row.patterns[0] for row in rows if not any(row is match for match in used)}
    unused = {name for name in unused if not name.startswith("cuaudit")}  # Calls that the shim logs itself.
    since_13_0 = {"cuMemGetDefaultMemPool", "cuMemDiscardBatchAsync"}
    since_13_2 = {"cuMemcpyWithAttributesAsync", "cuMemcpy3DWithAttributesAsync"}
    assert unused <= since_13_0 | since_13_2


def test_look_ups(bench):
    trace = bench.record("routes", "look_ups")
    streams = dict(trace.rows("SELECT m.bytes, variant FROM memsets m JOIN streams s ON s.id = stream_id"))
    assert streams == {size: "per_thread" if size in (2, 5) else "legacy" for size in range(1, 10)}


def test_probing_finds_what_it_would_without_the_shim(bench):
    assert bench.execute(bench.programs / "routes", "probing").stdout == "ok\n"
    assert bench.record("routes", "probing").process.stdout == "ok\n"


def test_a_call_that_no_library_defines_is_a_blind_spot(bench):
    trace = bench.record("routes", "undefined_calls")
    assert trace.value("SELECT count(*) FROM gaps WHERE kind = 'undecoded'") == 2
    assert "no loaded library defines cudaDeviceReset" in trace.blind_spots()
    assert "no loaded library defines cudaMemcpy2D" in trace.blind_spots()


def test_pointer_keeps_its_target_when_a_second_library_has_the_name(bench):
    stub = next(cuda_part("lib").glob("stubs/libcuda.so"))
    assert bench.record("routes", "second_driver", env={"STUB": stub}).process.stdout == "ok\n"


@pytest.mark.standin
def test_newer_entry_point_passes_through_and_is_named(bench):
    trace = bench.record("routes", "newer_entry_point")
    assert trace.value("SELECT count FROM call_counts WHERE api = 'cuStandinFutureCall'") == 2
    assert "cuStandinFutureCall is newer than this build" in trace.blind_spots()


@pytest.mark.standin
@pytest.mark.parametrize(("scenario", "memsets"), [("two_runtimes", 3), ("reloaded_plugins", 4)])
def test_each_library_reaches_its_own_runtime(bench, scenario, memsets):
    trace = bench.record("routes", scenario)
    assert trace.rows("SELECT runtime_api, function FROM calls WHERE action = 'memset'") == (
        [("cudaMemset", "plugin_work")] * memsets
    )


@pytest.mark.standin
def test_unloaded_libraries_keep_their_intervals(bench):
    trace = bench.record("routes", "reloaded_plugins")
    loads = "SELECT substr(path, -5, 2) FROM modules WHERE path LIKE '%/plugin1%' AND unloaded_ns > loaded_ns"
    assert trace.column(loads) == ["12", "13", "12", "13"]
    callers = (
        "SELECT substr(module, -5, 2) FROM calls c JOIN frames f USING (stack_id, function) WHERE action = 'memset'"
    )
    assert trace.column(f"{callers} ORDER BY c.id") == ["12", "13", "12", "13"]


@pytest.mark.standin
def test_shim_reads_no_arguments_that_the_driver_refused(bench):
    assert bench.record("misuse", "refused_launch_with_wild_arguments").process.stdout == "ok\n"


def test_own_profiler_keeps_its_records_and_we_keep_our_earlier_ones(bench):
    trace = bench.record("process", "own_profiler")
    assert trace.value("SELECT count(*) FROM memsets") == 8
    assert trace.value("SELECT count(call_id) FROM gpu_activities") == 3
    assert "started a profiler of its own" in trace.blind_spots()


@pytest.mark.standin
@pytest.mark.parametrize("when", ["at_exit", "in_child", "beside_another_thread"])
def test_program_gets_cuptis_one_subscription(bench, when):
    assert "subscribed with 0" in bench.record("process", f"subscribes_{when}").process.stdout


@pytest.mark.parametrize(("calls", "binding"), [("plt", {}), ("plt", {"LAZY": 1}), ("no-plt", {})])
def test_deeply_bound_profiler_gets_cuptis_subscription(bench, calls, binding):
    if bench.sanitized:
        pytest.skip("the sanitizers refuse RTLD_DEEPBIND")
    plugin = {"PLUGIN": bench.programs / f"profiler-{calls}.so"}
    trace = bench.record("process", "subscribes_deeply_bound", env=plugin | binding)
    assert "subscribed with 0" in trace.process.stdout
    assert trace.value("SELECT count(call_id) FROM gpu_activities") == 3


def test_a_wait_that_is_newer_than_the_build_leaves_races_unproven(bench):
    trace = bench.record("pipeline", "race")
    change(
        trace.path,
        "INSERT INTO raw_apis VALUES (9999, 'cuStreamSynchronize_v9', 'driver', 'unknown', 0);"
        "INSERT INTO raw_call_counts VALUES (1, 9999, 1)",
    )
    assert [finding["severity"] for finding in trace.findings("stream-race")] == ["warning"]


@pytest.mark.standin
def test_call_that_takes_a_stream_and_has_no_row_is_unknown(bench):
    trace = bench.record("newer", "call_without_a_row")
    assert [finding["severity"] for finding in trace.findings("stream-race")] == ["warning"]
    assert "cuMemcpyDtoDAsync is newer than this build of cuaudit or unknown to it" in trace.blind_spots()


@pytest.mark.standin
@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("capture_begun_by_an_unknown_call", "cuStandinFutureCapture is newer"),
        ("capture_after_an_unseen_one", "a capture began by a call that was not recorded"),
        ("capture_around_an_unseen_one", "a capture began by a call that was not recorded"),
    ],
)
def test_capture_with_an_unknown_beginning_spoils_no_other(bench, scenario, words):
    trace = bench.record("newer", scenario)
    assert trace.column("SELECT capture_id IS NOT NULL FROM memsets ORDER BY call_id") == [1, 0]
    assert trace.alarms() == []
    assert words in trace.blind_spots()
