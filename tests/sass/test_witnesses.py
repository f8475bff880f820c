"""What the default mode says of the kernels of witnesses.cu. tests/programs/launcher.c describes the steps."""

import random
import re

import pytest
from architectures import ARCHITECTURES, cubin_of
from harness import change, line_of, sites

pytestmark = pytest.mark.usefixtures("untimed")

HUGE = "16384 256"  # Too many threads to run them all.
CASES = {
    "error": {
        "write_and_read": "0 fill 4 256 a 0 1024; 1 copy 4 256 b a",
        "chunks_that_overlap_by_one": "0 fill 4 256 a 0 1001; 1 fill 4 256 a 1000 1000",
        "pointers_that_overlap_by_one": f"0 fill {HUGE} a 0 4000001; 1 fill {HUGE} a+16000000 0 4000000",
        "copy_into_the_middle": f"0 copy {HUGE} b a; 1 set a+9000000 4",
        "offset_past_another_pointer": "0 fill 1 32 a 5000 32; 1 copy 1 32 b a+20000",
        "late_round_of_a_loop": "0 fill_in_strides 8 128 a 100000; 1 download a+399996 4",
        "columns_that_meet": "0 fill_columns 3 256 a 0 48 100; 1 fill_columns 3 256 a 47 48 100",
        "wide_columns_that_meet": "0 fill_wide_columns 3 256 a 0 48 100; 1 fill_columns 3 256 a 47 48 100",
        "before_the_pointer": "0 fill_backwards 4 256 a+8192; 1 set a+4096 4",
        "after_a_loop_on_data": "0 fill_after_loop 1 64 a b; 1 download a 256",
        "branch_on_numbers": "0 fill_if_small 1 32 a 0xbe800000 0x3fd0000000000000; 1 set a 4",
        "six_axes": "0 mark_shape 5x6x7 2x3x4 a; 1 set a+567234 1",
        "atomic_and_read": "0 add 1 1 a; 1 copy 1 1 b a",
        "pointer_in_a_structure": "0 copy_job 1 32 a c b; 1 set b 128",
        "second_of_a_table": "0 copy_lists 2 32 a b c d; 1 download b 128",
        "one_global": "0 set_tally 1 1; 1 set_tally 1 1",
        "global_before_its_address": "0 set_tally 1 1; 1 upload tally",
        "constant_rewritten": "0 weigh 1 32 a; 1 upload weights",
        "first_of_two_constants": "0 use_both_choices 1 32 a; 1 upload first_choice",
        "second_of_two_constants": "0 use_both_choices 1 32 a; 1 upload second_choice",
        "global_that_is_needed": "0 choose_global 1 32 a 1; 1 upload tally",
        "table_after_a_pointer": "0 fill_nth 1 32 b a b c d 1; 1 set a 64",
        "in_a_graph": "0 capture; 1 wait 0; 0 fill 1 32 a 0 32; 1 copy 1 32 b a; 0 wait 1; 0 replay",
    },
    "warning": {
        "atomic_of_a_chosen_lane": "0 count 1 32 a; 1 set a 4",
        "ticket_lock": "0 count_under_ticket 1 1 a b; 1 count_under_ticket 1 1 a b",
        "beside_a_half": "0 add_half 1 1 a; 1 set a+2 2",
        "flag_by_index": "0 fill 1 32 a 0 32; 0 raise_chosen_flag 1 1 b c; 1 take_flag 1 1 b+4; 1 fill 1 32 a 0 32",
        "flag_by_loaded_pointer": "2 keep 1 1 d b; 0 wait 2; 1 wait 2; 0 fill 1 32 a 0 32; 0 raise_kept_flag 1 1 d; "
        "1 take_flag 1 1 b; 1 fill 1 32 a 0 32",
        "loaded_index": "0 scatter 1 32 a b; 1 set a+2048 4",
        "store_that_depends_on_data": "0 fill_if_set 1 32 a b; 1 download a 128",
    },
    "note": {
        "halves_too_large_to_run": f"0 fill {HUGE} a 0 4000000; 1 fill {HUGE} a 4000000 4000000",
    },
    "": {
        "ordered": "0 fill 4 256 a 0 1024; 1 wait 0; 1 copy 4 256 b a",
        "shared_input": "0 copy 4 256 b a; 1 copy 4 256 c a",
        "chunks": "0 fill 4 256 a 0 1000; 1 fill 4 256 a 1000 1000",
        "large_chunks_by_pointer": f"0 fill {HUGE} a 0 4194304; 1 fill {HUGE} a+16777216 0 4194304",
        "past_the_last_round": "0 fill_in_strides 8 128 a 100000; 1 download a+400000 4",
        "columns": "0 fill_columns 3 256 a 0 48 100; 1 fill_columns 3 256 a 48 48 100",
        "wide_columns": "0 fill_wide_columns 3 256 a 0 48 100; 1 fill_columns 3 256 a 48 48 100",
        "float_too_large": "0 fill_if_small 1 32 a 0xbf000000 0x3fd0000000000000; 1 set a 4",
        "double_too_small": "0 fill_if_small 1 32 a 0 0x3fcfffffffffffff; 1 set a 4",
        "atomics": "0 add 1 1 a; 1 add 1 1 a",
        "atomics_by_swap": "0 add_half 1 1 a; 1 add_halves 1 1 a",
        "unused_pointer": "0 copy_job 1 32 a c b; 1 set c 128",
        "input_of_a_table": "0 copy_lists 2 32 a b c d; 1 download d 128",
        "stale_word_of_a_table": "0 copy_lists 1 32 a b c d; 1 set b 128",
        "stored_pointer": "0 keep 1 1 a b; 1 set b 128",
        "two_globals": "0 set_tally 1 1; 1 set_other_tally 1 1",
        "other_constant": "0 weigh 1 32 a; 1 upload first_choice",
    },
}
DEPENDENT = "0 fill 1 32 a 0 32; 0 ~{}"


def record(bench, steps, architecture="90a", **options):
    return bench.record("launcher", cubin_of(bench, "witnesses", architecture), *steps.split("; "), **options)


def severities(trace, rule="stream-race"):
    return {finding["severity"] for finding in trace.findings(rule)}


@pytest.mark.parametrize(
    "architecture", [pytest.param(a, marks=() if a == "90a" else pytest.mark.standin) for a in ARCHITECTURES]
)
def test_verdicts(bench, architecture):
    wanted = {name: {severity} - {""} for severity, cases in CASES.items() for name in cases}
    steps = {name: steps for cases in CASES.values() for name, steps in cases.items()}
    assert {name: severities(record(bench, steps[name], architecture)) for name in steps} == wanted


@pytest.mark.parametrize(
    ("steps", "severity"),
    [
        ("0 alias; 0 fill 4 256 c 0 1024; 1 set d+4000 4", "error"),
        ("0 alias; 0 set d+4000 4; 1 fill 4 256 c 0 1024", "error"),
        ("0 alias; 0 fill 4 256 c 0 1024; 1 set d+4096 4", ""),
        ("0 alias; 0 set d+4096 4; 1 fill 4 256 c 0 1024", ""),
        ("0 alias; 0 fill 4 256 c 0 1024; 1 copy 4 256 a d", "warning"),
        ("0 alias; 0 fill 4 256 c 0 1024; 1 fill 4 256 d+4096 0 1024", ""),
        ("0 write a+64 1; 1 fill 1 32 a 0 32", "error"),
        ("0 copy 1 32 b a; 1 write a+64 1", "error"),
        ("0 write a+128 1; 1 fill 1 32 a 0 32", ""),
        ("0 write a 1; 1 await_flag 1 1 a; 1 set a 4", ""),
        ("1 await_flag 1 1 a; 1 set a 4; 0 write a 1", ""),
        ("1 take_flag 1 1 a; 0 write a 1; 1 take_flag 1 1 a; 0 write a 2", ""),
    ],
)
def test_second_mappings_and_written_values(bench, steps, severity):
    assert severities(record(bench, steps)) == {severity} - {""}


def test_an_error_names_the_threads_and_the_byte(bench):
    [race] = record(bench, CASES["error"]["chunks_that_overlap_by_one"]).alarms()
    assert "writes the byte at offset 4000 " in race["message"]
    assert race["details"][-2:] == [
        "thread 0 in block 0 of kernel `fill` writes that byte",
        "thread 232 in block 3 of kernel `fill` writes that byte",
    ]
    assert sites(race)[:2] == [("write", line_of(f"stream {stream}", "launcher.c")) for stream in (1, 0)]
    assert race["verdict"] == "proven"


def test_a_warning_comes_with_the_command_that_settles_it(bench):
    trace = record(bench, CASES["warning"]["loaded_index"])
    assert "--exact --exact-kernels scatter" in bench.cuaudit("report", trace.path, "--fail-on", "never").stdout


def test_a_variable_is_named(bench):
    [race] = record(bench, CASES["error"]["one_global"]).alarms()
    assert "the global `tally`" in race["message"]


@pytest.mark.standin
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("reader", ["add_three 1 1 b a", "stage 1 1 a 12", "stage 1 1 a 0"])
def test_bytes_that_a_wide_load_drops_are_no_error(bench, architecture, reader):
    assert "error" not in severities(record(bench, f"0 {reader}; 1 set a+12 4", architecture))


def test_a_constant_that_is_loaded_and_dropped_is_no_error(bench):
    assert "error" not in severities(record(bench, "0 choose 1 32 a 0; 1 upload second_choice"))
    assert severities(record(bench, "0 choose 1 32 a 1; 1 upload second_choice")) == {"error"}
    assert "error" not in severities(record(bench, "0 choose_global 1 32 a 0; 1 upload tally"))


@pytest.mark.parametrize("order", ["0123", "2301"], ids=["writer first", "reader first"])
@pytest.mark.parametrize("flag", [("raise_flag", "await_flag"), ("meet", "meet")], ids=["flag", "rendezvous"])
def test_work_that_a_flag_may_order_is_no_error(bench, flag, order):
    steps = ["0 fill 1 32 a 0 32", f"0 {flag[0]} 1 1 c", f"1 {flag[1]} 1 1 c", "1 copy 1 32 b a"]
    assert severities(record(bench, "; ".join(steps[int(at)] for at in order))) == {"warning"}


@pytest.mark.standin
@pytest.mark.parametrize("flag", [("raise_flag", "await_flag"), ("meet", "meet")], ids=["flag", "rendezvous"])
def test_a_poll_that_exact_did_not_watch_still_casts_doubt(bench, flag):
    steps = f"0 fill 1 32 a 0 32; 0 {flag[0]} 1 1 c; 1 {flag[1]} 1 1 c; 1 copy 1 32 b a"
    trace = record(bench, steps)
    change(  # As if each kernel had done all its work after the deadline of --exact.
        trace.path,
        "INSERT INTO raw_options SELECT id, 'exact', '1' FROM raw_processes;"
        "INSERT INTO raw_observations SELECT call_id, 0, 0, NULL, 1 FROM launches",
    )
    assert severities(trace) == {"warning"}


def test_a_kernel_that_polls_only_itself_casts_no_doubt(bench):
    assert severities(record(bench, "0 fill 1 32 a 0 32; 1 meet 1 2 c; 1 copy 1 32 b a")) == {"error"}


@pytest.mark.parametrize("graph", [False, True], ids=["stream", "graph"])
@pytest.mark.parametrize(
    ("second", "races"),
    [
        ("copy_after_wait 1 32 b a", False),
        ("copy_around_wait 1 32 b c a", False),
        ("copy_around_wait 1 32 b a c", True),
        ("copy_around_wait 1 32 b a+128 c", False),
        ("copy 1 32 b a", True),
    ],
)
def test_a_dependent_launch_follows_only_from_its_wait_on(bench, second, races, graph):
    steps = DEPENDENT.format(second)
    trace = record(bench, f"0 capture; {steps}; 0 replay" if graph else steps)
    if not bench.gpu:  # The stand-in's captures make only plain edges.
        change(trace.path, "UPDATE raw_edges SET type = 1")
    assert [(race["severity"], "cudaGridDependencySynchronize" in race["fix"]) for race in trace.alarms()] == [
        ("warning", True)
    ] * races
    assert "programmatic" not in trace.blind_spots()


@pytest.mark.parametrize(
    ("steps", "wanted"),
    [
        ("0 fill 1 32 a 0 32; 1 free a", {"error"}),
        ("0 fill 1 32 a 0 0; 1 free a", set()),
        ("0 copy_job 1 32 a c b; 1 free c", set()),
        pytest.param("0 free b; 0 copy 1 32 a b", {"error"}, marks=pytest.mark.standin),
    ],
)
def test_a_free_is_proven_or_cleared_too(bench, steps, wanted):
    assert severities(record(bench, steps), "use-after-free") == wanted


def test_loaded_pointers_are_a_blind_spot(bench):
    trace = record(bench, "0 keep 1 1 a b; 1 set c 4; 0 fill_kept 1 32 a")
    assert "pointers that they load from memory" in trace.blind_spots()
    assert "kernels" not in record(bench, CASES[""]["chunks"]).blind_spots()


def test_without_code_a_kernel_is_only_a_suspect(bench):
    trace = record(bench, CASES["error"]["write_and_read"], flags=["--no-code"])
    assert (trace.value("SELECT count(*) FROM raw_code"), trace.value("SELECT count(*) FROM raw_arguments")) == (0, 0)
    assert severities(trace) == {"warning"}
    assert "judged by their arguments" in trace.blind_spots()


@pytest.mark.standin
def test_advice_is_verified_by_the_code(bench):
    steps = "0 spin 1 1 200000000; 0 fill 1 32 a 0 32; 1 wait 0; 1 spin 1 1 200000000; 1 fill 1 32 b 0 32"
    bench.environment.pop("CUAUDIT_NO_TIMING")
    for flags in ([], ["--no-code"]):
        trace = record(bench, steps, flags=flags)
        assert {finding["unverified"] for finding in trace.findings("false-dependency")} == {bool(flags)}


def test_a_report_needs_only_the_trace(bench):
    cubin = bench.folder / "kernels.cubin"
    cubin.write_bytes(cubin_of(bench, "witnesses", "90a").read_bytes())
    trace = bench.record("launcher", cubin, *CASES["error"]["write_and_read"].split("; "))
    cubin.unlink()
    assert severities(trace) == {"error"}


def random_launch(chance):
    """A step, and the elements of buffer a that it writes."""
    blocks, threads, start = chance.randint(1, 3), chance.choice([1, 17, 32]), chance.randrange(200)
    count, columns, pitch = chance.randrange(150), chance.randint(1, 9), chance.randint(9, 40)
    shape, every = f"{blocks} {threads}", range(blocks * threads)
    cells = {start + i // columns * pitch + i % columns for i in every}
    return chance.choice(
        [
            (f"fill {shape} a {start} {count}", {start + i for i in every if i < count}),
            (f"fill_in_strides {shape} a+{4 * start} {count}", set(range(start, start + count))),
            (f"fill_columns {shape} a {start} {columns} {pitch}", cells),
            (f"fill_wide_columns {shape} a {start} {columns} {pitch}", cells),
        ]
    )


@pytest.mark.standin
@pytest.mark.parametrize("architecture", ["75", "90a", "120"])
def test_random_pairs_are_errors_exactly_where_they_share_a_byte(bench, architecture):
    chance = random.Random(architecture)
    for _ in range(25):
        (one, ours), (other, theirs) = random_launch(chance), random_launch(chance)
        races = record(bench, f"0 {one}; 1 {other}", architecture).findings("stream-race")
        bytes_named = [
            int(re.search(r"offset (\d+)", " ".join([race["message"], *race["details"]]))[1]) for race in races
        ]
        assert [race["severity"] for race in races] == ["error"] * bool(ours & theirs), (one, other)
        assert all(byte // 4 in ours & theirs for byte in bytes_named)
