"""Which occurrence a finding opens on, and what its replay shows."""

import pytest
from page import from_a_gpu, in_both_browsers, middle, nanoseconds, record_workload, training

pytestmark = pytest.mark.standin


def work_drawn(page, selector, names):
    rows = [row.rect for row in page.all(selector) if row.text in names]
    return {x for row in rows for x in page.painted("kernel", {"y": row["y"] + 5, "height": 1})}


@in_both_browsers
def test_finding_opens_in_the_steady_state_and_steps_through_the_rest(page, bench):
    trace = training(bench)
    [phase] = trace.report()["summary"]["phases"]
    page.open(trace.path)
    page.choose("blocking-readback")
    _, length = page.window()
    assert length < 6 * phase["step_ns"]
    assert not page.painted("warm_up")
    assert nanoseconds(page.text(".gain").removeprefix("this stretch ends ")) > length / 10
    rank, count = map(int, page.text(".occurrence span").split(" of "))
    assert count == 30
    marked = []
    for keys in ("", "n", "n", "pp"):
        page.press(*keys, "1", "f")
        assert page.text("#selection .name") == "cuMemcpyDtoH"
        marked.append(page.window()[0])
    assert [round((at - marked[0]) / phase["step_ns"]) for at in marked] == [0, 1, 2, 0]
    page.click(".occurrence .previous")
    assert page.text(".occurrence span") == f"{rank - 1} of {count}"
    assert page.one(".edge.needless").is_displayed()
    assert not page.all(".heading.replayed")


def test_typical_occurrence_without_an_edge_is_counted_once(page, bench):
    page.open(bench.fixture("programs/jax_on_device.db.xz").path)
    page.choose("blocking-readback")
    assert page.text(".occurrence span").endswith(" of 153")


def test_small_gain_is_zoomed_to(page, bench):
    page.open(bench.record("waste", "short_waits_for_long_kernels", env={"STANDIN_VIRTUAL_CLOCK": 1}).path)
    page.choose("redundant-sync")
    assert nanoseconds(page.text(".gain")) > page.window()[1] / 50
    assert page.all("#markers .badge")


def test_each_occurrence_of_a_race_has_both_sides(page, bench):
    page.open(record_workload(bench, "races", 3))
    page.choose("stream-race")
    starts = []
    for rank in (1, 2, 3):
        assert page.text(".occurrence span") == f"{rank} of 3"
        assert page.one(".edge.missing").is_displayed()
        for site, mark in [("1", "second"), ("2", "first")]:
            page.press(site)
            assert f"# at: {mark}" in page.text("#selection .source")
        page.press("f")
        start, length = page.window()
        starts.append(start + length / 2)
        page.press("n")
    assert starts == sorted(set(starts))


def test_replay_keeps_the_work_that_was_queued_before_it(page, bench):
    page.open(bench.record("waste", "readback_behind_a_long_queue", env={"STANDIN_VIRTUAL_CLOCK": 1}).path)
    page.choose("blocking-readback")
    streams = {name for name in page.texts(".heading.replayed") if "stream" in name}
    real, replayed = work_drawn(page, ".heading.lane", streams), work_drawn(page, ".heading.replayed", streams)
    wait_starts = int(middle(page.marked_row(1))[0]) + 10
    under_the_wait = real & set(range(wait_starts, wait_starts + 200))
    assert len(under_the_wait & replayed) > 0.8 * len(under_the_wait) > 100


@pytest.mark.parametrize(
    ("trace", "rule", "lane", "name"),
    [
        ("costs/loss_read_every_step.db.xz", "blocking-readback", "loss_read_every", "cudaMemcpy"),
        ("costs/blocking_upload.db.xz", "implicit-sync", "blocking_upload", "cudaMemcpy"),
        ("training.db.xz", "pageable-copy", "python3", "cuMemcpyDtoH"),
        ("training.db.xz", "host-stall", "why the GPU is idle", "waiting for input"),
    ],
)
def test_site_on_the_host_marks_the_wait(page, bench, trace, rule, lane, name):
    page.open(from_a_gpu(bench, trace))
    page.choose(rule)
    page.press("1")
    assert page.text("#selection .lane").startswith(lane)
    assert page.text("#selection .name") == name
    page.press("n", "1")
    assert page.text("#selection .name") == name
    assert bool(page.all(".occurrence")) == bool(page.all("#details .count"))
