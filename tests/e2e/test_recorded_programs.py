"""Reports on traces of real PyTorch, JAX and NCCL programs. fixtures/record-programs made them."""

import re

import pytest
from harness import change
from long_run import lengthen


def recorded(bench, name):
    return bench.fixture(f"programs/{name}.db.xz")


def text_of(trace):
    return trace.bench.cuaudit("report", trace.path).stdout


def test_upload_by_a_thread_of_jaxs_is_blamed_on_the_line_that_uses_it(bench):
    finding, readback = recorded(bench, "jax").savings()
    assert readback["rule"] == "blocking-readback"
    assert (finding["rule"], finding["sites"][0]["source"].strip()) == (
        "repeated-copy",
        "weights, value = step(weights, batch)",
    )
    assert "jax.device_put" in finding["fix"]
    assert finding["step_share"] > 0.5  # Most of that is the staging, and not the copy to the GPU.


def test_readback_by_a_thread_of_jaxs_is_blamed_on_the_line_that_waits_for_it(bench):
    trace = recorded(bench, "jax_on_device")
    [finding] = trace.savings()
    [site] = finding["sites"]
    assert (finding["rule"], "float(value)" in site["source"]) == ("blocking-readback", True)
    assert finding["step_saving_ns"] == pytest.approx(800_000, rel=0.3)  # What the fix gained on that machine.
    assert trace.findings("host-stall") == []  # The rest is JAX's own dispatch.
    [idle] = [phase["idle_ns"] for phase in trace.report()["summary"]["phases"]]  # XLA's autotuner makes none.
    assert max(idle, key=idle.get) == "readbacks"


MOSTLY_RUNNING = """WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 4) INSERT INTO raw_host_samples
    SELECT process_id, time_ns + i, thread_id, duration_ns, 'running', stack_id FROM raw_host_samples, n"""


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM raw_host_samples",
        MOSTLY_RUNNING,
        "UPDATE raw_frames SET function = 'ArrayImpl.block_until_ready' WHERE function = 'ArrayImpl._value'",
    ],
    ids=["no samples", "other work", "another wait"],
)
def test_a_download_is_no_readback_unless_samples_show_the_wait(bench, edit):
    trace = recorded(bench, "jax_on_device")
    change(trace.path, edit)
    assert trace.findings("blocking-readback") == []


@pytest.mark.parametrize(
    ("file", "function"),
    [
        ("torch/_inductor/runtime/triton_heuristics.py", "CachingAutotuner.bench"),
        ("torch/_inductor/compile_fx.py", "compile_fx_inner"),
        ("torch/_dynamo/convert_frame.py", "_compile"),
        ("triton/runtime/autotuner.py", "_bench"),
        ("torch/optim/adam.py", "Adam._init_group"),
    ],
)
def test_a_loop_inside_set_up_is_no_phase_and_gets_no_advice(bench, file, function):
    trace = recorded(bench, "generate")
    renaming = "UPDATE raw_frames SET file = ?, function = ? WHERE function LIKE '%._sample'"
    change(trace.path, renaming, f"/site-packages/{file}", function)
    assert trace.savings() == []
    assert not any(phase["steps"] > 10 for phase in trace.report()["summary"]["phases"])


def test_a_line_that_first_sets_up_still_gets_advice_on_its_loop(bench):
    trace = recorded(bench, "jax_on_device")
    first = trace.value("SELECT stack_id FROM calls WHERE action = 'graph_launch' ORDER BY id LIMIT 1")
    tuner = trace.value("SELECT min(id) FROM raw_frames WHERE function LIKE 'xla::Autotuner::%'")
    change(trace.path, "UPDATE raw_stack_frames SET frame_id = ? WHERE stack_id = ? AND depth = 2", tuner, first)
    [phase] = trace.report()["summary"]["phases"]
    assert phase["steps"] + phase["warm_up_steps"] == 152
    assert [finding["rule"] for finding in trace.savings()] == ["blocking-readback"]


def test_compiling_in_each_step_is_named_with_its_switch(bench):
    trace = recorded(bench, "generate")
    finding = trace.savings()[0]
    assert (finding["rule"], "a compiler" in finding["message"]) == ("host-stall", True)
    assert "enable_cudnn_sdp(False)" in finding["fix"]


def test_small_losses_that_only_a_library_could_mend_are_folded(bench):
    trace = recorded(bench, "generate")
    assert trace.findings("blocking-readback")
    assert "[blocking-readback]" not in text_of(trace)


def test_a_jobs_set_up_gets_no_warning_and_its_launcher_does_not_count(bench):
    trace = recorded(bench, "ddp")
    assert (trace.alarms(), trace.savings(), trace.findings("version-mismatch")) == ([], [], [])
    assert "the longest of 2)" in text_of(trace)


def test_a_step_with_a_wait_inside_is_told_how_to_split_its_graph(bench):
    [finding] = recorded(bench, "gpt2").findings("launch-bound")
    assert [site["role"] for site in finding["sites"]].count("obstacle") == 3
    assert "make_graphed_callables" in finding["fix"]


def test_savings_of_a_step_add_up_to_the_whole_despite_a_long_warm_up(bench):
    trace = recorded(bench, "gpt2")
    [phase] = trace.report()["summary"]["phases"]
    assert {finding["rule"] for finding in trace.savings()} == {"launch-bound", "blocking-readback", "pageable-copy"}
    for finding in trace.savings():
        assert finding["step_saving_ns"] * phase["steps"] == pytest.approx(finding["saving_ns"], rel=0.1)


@pytest.mark.parametrize(
    ("file", "option"), [("generation/utils.py", 'cache_implementation="static"'), ("trainer.py", "torch_compile_mode")]
)
def test_a_library_that_runs_a_launch_bound_loop_is_told_its_option(bench, file, option):
    trace = recorded(bench, "gpt2")
    moved = "UPDATE raw_frames SET file = replace(file, 'torch/_tensor.py', 'transformers/' || ?)"
    change(trace.path, moved, file)
    [finding] = trace.findings("launch-bound")
    assert option in finding["fix"]


def test_generates_option_saves_only_the_launches_of_the_model(bench):
    trace = recorded(bench, "generate_launches")
    [finding] = trace.savings()
    assert "static cache" in " ".join(finding["details"])
    change(trace.path, "UPDATE raw_frames SET file = replace(file, 'generation/utils.py', 'another_loop.py')")
    [whole_step] = trace.savings()
    assert "obstacle" in [site["role"] for site in whole_step["sites"]]
    # Sampling and the stopping criteria take about a sixth of the recorded step.
    assert finding["saving_ns"] / whole_step["saving_ns"] == pytest.approx(5 / 6, abs=0.05)


@pytest.mark.parametrize("loop", ["generation/utils.py", "trainer.py"])
def test_wait_in_the_model_stops_an_options_capture_unless_it_is_for_a_mask(bench, loop):
    trace = recorded(bench, "generate_launches")

    def roles_after_renaming(old, new):
        change(trace.path, f"UPDATE raw_frames SET file = replace(file, '{old}', '{new}')")
        [finding] = trace.findings("launch-bound")
        return [site["role"] for site in finding["sites"]]

    assert roles_after_renaming("generation/utils.py", loop) == ["launch"]
    assert roles_after_renaming("masking_utils.py", "experts.py") == ["launch", "obstacle"]


def test_generate_inside_a_module_leaves_out_as_much(bench):
    trace = recorded(bench, "generate_launches")
    [before] = trace.savings()
    change(trace.path, "UPDATE raw_frames SET file = replace(file, 'utils/_contextlib.py', 'nn/modules/module.py')")
    assert trace.savings()[0]["saving_ns"] == before["saving_ns"]


def test_launches_around_a_trainers_model_are_not_priced_but_keep_the_finding(bench):
    trace = recorded(bench, "gpt2")
    [whole] = trace.findings("launch-bound")
    change(trace.path, "UPDATE raw_frames SET file = replace(file, 'nn/modules/module.py', 'transformers/trainer.py')")
    [backward] = trace.findings("launch-bound")
    assert 0.2 < backward["saving_ns"] / whole["saving_ns"] < 0.7
    assert "compiles only the model" in " ".join(backward["details"])


def pinning_share(trace):
    """Of the time for which the batches' copies held the host."""
    [finding] = [finding for finding in trace.savings() if finding["rule"] == "pageable-copy"]
    return finding["saving_ns"] / 1e6 / float(re.search(r"held the host for ([\d.]+) ms", finding["message"])[1])


def test_other_fixes_save_nothing_while_a_loaders_workers_set_the_pace(bench):
    trace = recorded(bench, "lightning")
    stall, pinning = trace.savings()
    assert (stall["rule"], pinning["rule"]) == ("host-stall", "pageable-copy")
    assert pinning_share(trace) < 0.2
    assert pinning["details"][0].startswith("once the other fixes are made")
    assert "(0%)" not in text_of(trace)
    assert "without it the wait is longer" in stall["details"][0]
    assert "4 times the batches" in stall["details"][1]


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE raw_host_samples SET state = 'running'",
        "UPDATE raw_frames SET file = '/torch/multiprocessing/reductions.py' WHERE file LIKE '%/connection.py'",
    ],
    ids=["computing", "fetching its tensors"],
)
def test_a_thread_that_is_busy_with_its_batch_hides_no_saving(bench, edit):
    trace = recorded(bench, "lightning")
    change(trace.path, edit)
    assert pinning_share(trace) > 0.8


@pytest.mark.parametrize(
    ("wait_ms", "sets_pace"),
    [("2", False), ("iif(number IN (5, 23), 400, 0.1)", False), ("iif(number % 4, 0.1, 160)", True)],
    ids=["short waits", "starts of epochs", "four starved workers"],
)
def test_which_waits_for_a_loader_set_the_pace(bench, wait_ms, sets_pace):
    trace = recorded(bench, "lightning")
    shift = "(SELECT total(new_ns - ns) FROM waits WHERE end_ns <= {})".format
    change(  # The first four of these pauses are in the set-up.
        trace.path,
        f"CREATE TEMP TABLE waits AS SELECT *, 1e6 * {wait_ms} AS new_ns FROM (SELECT *, row_number() OVER () AS number"
        "    FROM (SELECT start_ns AS end_ns, start_ns - lag(start_ns + duration_ns) OVER (ORDER BY id) AS ns"
        "          FROM raw_calls) WHERE ns BETWEEN 20e6 AND 60e6);"
        "DELETE FROM raw_host_samples"
        "    WHERE (SELECT 1 FROM waits WHERE time_ns BETWEEN end_ns - ns + new_ns AND end_ns);"
        f"UPDATE raw_host_samples SET time_ns = time_ns + {shift('time_ns')};"
        f"UPDATE raw_activities SET start_ns = start_ns + {shift('start_ns')};"
        f"UPDATE raw_calls SET start_ns = start_ns + {shift('start_ns')}",
    )
    assert pinning_share(trace) == pytest.approx(0 if sets_pace else 1, abs=0.4)


def test_a_launch_bound_loop_counts_once_for_each_step(bench):
    trace = recorded(bench, "gpt2")
    [phase], [finding] = trace.report()["summary"]["phases"], trace.findings("launch-bound")
    assert finding["count"] == pytest.approx(phase["steps"], abs=1)


def test_a_wait_that_only_moves_keeps_the_slow_start_after_it(bench):
    trace = recorded(bench, "trainer")

    def step_saving_ns():
        return max(finding["step_saving_ns"] for finding in trace.findings("blocking-readback"))

    in_python = step_saving_ns()
    assert in_python == pytest.approx(3_000_000, rel=0.25)  # What the fix gained on that machine.
    native = "(SELECT min(id) FROM raw_modules WHERE path IS NOT NULL)"
    change(trace.path, f"UPDATE raw_frames SET module_id = {native} WHERE file LIKE '%/trainer_defaults.py'")
    # With the fix, the next upload waits about 13 ms for the backward pass.
    assert step_saving_ns() - in_python == pytest.approx(260_000, rel=0.2)


def test_a_run_that_outgrows_the_caches_is_reported_like_one_that_repeats_its_launches(bench):
    reports = []
    for new_works in (False, True):
        trace = recorded(bench, "trainer")
        lengthen(trace.path, steps=23, calls=100_000, new_works=new_works)
        reports.append(trace.report())
    same, changing = reports
    assert trace.value("SELECT count(DISTINCT work_id) FROM raw_calls") > 1 << 15
    assert same["findings"]
    assert changing["findings"] == same["findings"]
    assert changing["summary"]["phases"] == same["summary"]["phases"]
