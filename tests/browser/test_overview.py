"""The first view, and where a click in it leads. Most tests take the trace of fixtures/training.py."""

import pytest
from harness import change
from page import from_a_gpu, in_both_browsers, in_training, middle, nanoseconds, training

pytestmark = pytest.mark.standin


def click_chart(page, name, share):
    area = page.box(f".run.{name} .area")
    page.perform(page.point(area["x"] + share * area["width"], middle(area)[1]).click())


@in_both_browsers
def test_it_divides_a_step_as_the_report_does(page, bench):
    trace = training(bench)
    [phase] = trace.report()["summary"]["phases"]
    page.resize(1280, 720)
    page.open(trace.path, view=None)
    said = bench.cuaudit("report", trace.path, status=None).stdout.splitlines()
    assert page.texts(".sentences h2") == [line.removeprefix("time: ") for line in said if line.startswith("time: ")]
    assert page.texts(".cause .name")[:2] == ["GPU busy", "Waiting for input"]
    expected = [phase["step_ns"] * phase["busy_share"], phase["idle_ns"]["input"]]
    assert [nanoseconds(text) for text in page.texts(".cause strong")[:2]] == pytest.approx(expected, rel=0.01)
    assert page.texts(".cause .place")[1].endswith(in_training("loader"))
    whole = page.box(".division")["width"]
    assert page.box(".division button")["width"] / whole == pytest.approx(phase["busy_share"], abs=0.01)
    assert page.texts(".run h3") == ["Step time", "GPU busy", "Memory"]
    assert page.box(".whole")["bottom"] <= 720


def test_a_real_training_loop_leads_from_its_step_to_a_replay(page, bench):
    page.resize(1280, 720)
    page.open(from_a_gpu(bench, "programs/gpt2.db.xz"), view=None)
    assert page.texts(".cause .name")[:3] == ["GPU busy", "Launching", "In host code"]
    assert page.texts(".cause .place")[1].endswith("gpt2_scaler.py:15")
    assert page.box(".whole")["bottom"] <= 720
    page.click(".finding", 0)
    assert "aten::addmm" in {row["name"] for row in page.table("Operators")}
    assert "default stream" in page.texts(".heading.replayed")


@pytest.mark.usefixtures("virtual_clock")
def test_the_busy_chart_of_light_has_estimates_and_shows_where_it_has_none(page, bench):
    page.open(bench.record("spells", "late_loop", flags=["--light"], env={"CUAUDIT_SPELL": "100ms"}).path, view=None)
    assert page.texts(".run.busy .about .muted") == ["no GPU times"]
    fills = "return document.querySelector(`.busy path.${arguments[0]}`).isPointInFill(new DOMPoint(...arguments[1]))"
    assert page.driver.execute_script(fills, "grid", [150, 5])
    for x in range(300, 950, 25):
        assert [page.driver.execute_script(fills, "kernel", [x, y]) for y in (68, 82)] == [False, True], x


def test_charts_show_the_warm_up_and_the_busy_share(page, bench):
    trace = training(bench)
    [phase] = trace.report()["summary"]["phases"]
    page.open(trace.path, view=None)
    warm_up, steady, area = (page.box(f".run.steps {part}") for part in ("path.warm_up", "path.step", "svg"))
    assert warm_up["right"] <= steady["left"] + 1
    assert warm_up["width"] / steady["width"] == pytest.approx(
        phase["warm_up_ns"] / (phase["step_ns"] * phase["steps"]), rel=0.1
    )
    assert warm_up["height"] == pytest.approx(area["height"], abs=1)
    assert area["height"] / 2 < steady["height"] < area["height"]
    is_filled = "return document.querySelector('.run.busy path').isPointInFill(new DOMPoint(...arguments))"
    level = 100 * (1 - phase["busy_share"])
    for x in range(600, 900, 25):
        assert [page.driver.execute_script(is_filled, x, level + off) for off in (-4, 4)] == [False, True], x


@in_both_browsers
def test_cause_leads_to_its_idle_time_in_a_typical_step_and_back(page, bench):
    trace = training(bench)
    [phase] = trace.report()["summary"]["phases"]
    page.open(trace.path, view=None)
    page.click(".cause.idle_input")
    assert page.window()[1] == pytest.approx(phase["step_ns"] / 0.86, rel=0.1)
    assert page.text("#selection .name") == "waiting for input"
    assert in_training("loader") in page.text("#selection .place")
    assert page.texts("#selection .stack .own .function") == ["train", "<module>"]
    page.driver.back()
    page.settle()
    assert page.one("#overview").is_displayed()


def test_bar_leads_to_its_step(page, bench):
    page.open(training(bench).path, view=None)
    page.perform(page.point(*middle(page.box(".run.steps path.warm_up"))).click())
    assert page.text("#selection .name") == "warm-up"
    page.press("o")
    click_chart(page, "steps", 0.8)
    assert page.text("#selection .name") == "step"
    assert "waiting for input" in page.text("#selection dl")


def test_memory_leads_to_the_line_that_allocated_it(page, bench):
    trace = training(bench)
    page.open(trace.path, view=None)
    assert page.text(".run.held .link") == f"tensors' peak: {trace.report()['summary']['peak_tensor_bytes'] >> 10} KiB"
    page.click(".run.held .link")
    assert page.text("#selection .lane") == "memory in tensors"
    assert "activations = " in page.text("#selection .source")
    page.press("o")
    click_chart(page, "held", 0.8)
    assert page.text("#selection .lane") == "memory in tensors"
    assert "in train" in page.text("#selection .place") or "in forward" in page.text("#selection .place")


def test_run_without_gpu_times_has_steps_and_no_division(page, bench):
    trace = training(bench)
    change(trace.path, "DELETE FROM raw_activities")
    page.open(trace.path, view=None)
    assert " steps of " in page.text(".sentences h2")
    assert not page.all(".division")
    page.click("#show-timeline")
    assert page.painted("step")
    assert {row["GPU time"] for row in page.table("Lines")} == {"–"}


def test_window_narrows_the_overview(page, bench):
    trace = training(bench)
    page.open(trace.path, "--delay", "0.8", "--duration", "0.3", view=None)
    assert 5 < int(page.text(".sentences h2").split()[0]) < 15
    page.click("#show-timeline")
    assert page.window()[1] < 0.35e9
    assert page.painted("host_blocked")


def test_peak_survives_a_summary_of_many_tensors(page, bench):
    trace = training(bench)
    change(
        trace.path,
        """WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 40000)
           INSERT INTO raw_tensors (process_id, address, bytes, start_ns, duration_ns, stack_id, allocation_id)
           SELECT process_id, address + 512, iif(n = 30000, 1 << 19, 512), start_ns + 30000 * n, 9,
                  stack_id, allocation_id FROM copies, raw_tensors WHERE id = 1""",
    )
    page.open(trace.path, view=None)
    assert page.text(".run.held .link") == f"tensors' peak: {trace.report()['summary']['peak_tensor_bytes'] >> 10} KiB"


def test_hours_without_work_add_no_bars(page, bench):
    path = from_a_gpu(bench, "costs/blocking_upload.db.xz")
    change(path, "UPDATE raw_calls SET start_ns = start_ns + 8 * 3600e9 WHERE id = (SELECT max(id) FROM raw_calls)")
    page.open(path, view=None)
    assert page.one(".run.busy path").get_attribute("d").count("M") <= 1001
