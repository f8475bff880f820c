"""A trace from any release opens whole, and the views are what the manual says."""

import json
import re
import shutil

import pytest
from harness import PROJECT, Trace

FIXTURES = sorted((PROJECT / "tests/fixtures").glob("format-*.db"))


def views_of(trace):
    names = trace.column("SELECT name FROM sqlite_master WHERE type = 'view'")
    return {name: trace.column("SELECT name FROM pragma_table_info(?)", name) for name in names}


def test_current_format_has_a_fixture(bench):
    trace = bench.record("process", "clean")
    assert trace.value("PRAGMA application_id") == 0x43554155
    assert f"format-{trace.value('PRAGMA user_version')}.db" in [fixture.name for fixture in FIXTURES]


@pytest.mark.parametrize("fixture", FIXTURES, ids=[path.stem for path in FIXTURES])
def test_fixture_from_a_real_gpu_gives_its_findings(bench, fixture):
    trace = Trace(bench, shutil.copy(fixture, bench.folder))
    expected = json.loads(fixture.with_suffix(".json").read_text())
    report = trace.report()
    assert (report["summary"]["operations"], report["summary"]["complete"]) == (expected["operations"], True)
    found = [[f["rule"], f["severity"], f["sites"][0]["line"], f["fingerprint"]] for f in trace.alarms()]
    assert found == expected["alarms"]
    assert sum(row["count"] for row in bench.json("stats", trace.path)["kernels"]) == expected["kernels"]


@pytest.mark.parametrize("fixture", FIXTURES, ids=[path.stem for path in FIXTURES])
def test_reading_changes_nothing_and_adding_a_process_loses_nothing(bench, fixture):
    trace = Trace(bench, bench.folder / "trace.db")
    shutil.copy(fixture, trace.path)
    before = trace.alarms()
    assert trace.path.read_bytes() == fixture.read_bytes()
    bench.record("exact", "side_by_side", bare=True, env={"CUAUDIT_EXACT": 1})
    assert trace.value("PRAGMA user_version") == len(FIXTURES)
    assert trace.value("SELECT count(*) FROM kernel_extents") >= 2
    assert trace.alarms() == before


@pytest.mark.parametrize("fixture", FIXTURES, ids=[path.stem for path in FIXTURES])
def test_no_view_has_lost_a_column(bench, fixture):
    now = views_of(bench.record("process", "clean"))
    for view, columns in views_of(Trace(bench, fixture)).items():
        assert set(columns) <= set(now[view])


def test_manual_describes_every_view_and_column(bench):
    manual = (PROJECT / "docs/trace.md").read_text()
    for view, columns in views_of(bench.record("process", "clean")).items():
        row = re.search(rf"^\| `{view}` \|.*", manual, re.MULTILINE)
        assert row, view
        assert [column for column in columns if f"`{column}`" not in row[0]] == [], view
