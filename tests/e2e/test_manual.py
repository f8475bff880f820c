"""What the manual shows can be copied from it and run."""

import json
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml
from harness import PROJECT, line_of


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (PROJECT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


def answers(trace):
    """Each query's rows from the stock sqlite3, by its heading."""
    queries = re.findall(r"## (.*)\n\n```sql\n([^`]*)```", (PROJECT / "docs/sql.md").read_text())
    assert len(queries) == len(blocks("sql.md", "sql"))
    command = ["sqlite3", "-readonly", "-json", "-bail", trace]
    return {title: json.loads(subprocess.check_output(command, input=sql, text=True) or "[]") for title, sql in queries}


def test_queries_give_the_right_answers(bench):
    trace = bench.record("pipeline", "convert", "launch", "launch", "upload", "overrun_on_purpose")
    rows = answers(trace.path)

    def only(title, *columns):
        return sorted(tuple(row[column] for column in columns) for row in rows.pop(title))

    assert only("Kernels by GPU time", "kernel", "runs") == [("fill", 2)]
    assert only("Pageable bytes by line", "copies", "bytes") == [(1, 1024)]
    assert only("Bandwidth by class of copy", "source_class", "bytes") == [("device", 1024), ("pageable", 1024)]
    assert only("Where the host waits", "call", "times") == [("cuCtxSynchronize", 5)]
    wait = line_of("wait", "pipeline.c")
    assert only("Each wait, with its record", "line", "recorded_at") == [(wait, wait - 1)]
    assert only("Work by stream", "stream", "operations") == [("created", 1), ("created", 3), ("legacy", 1)]
    assert only("GPU time by innermost NVTX range", "name", "operations") == [
        ("convert", 2),
        ("launch", 2),
        ("upload", 1),
    ]
    assert only("Peak device memory", "peak_bytes") == [(2048,)]
    assert only("Failed calls", "error", "line") == [("CUDA_ERROR_INVALID_VALUE", line_of("overrun", "pipeline.c"))]
    assert ("overrun_on_purpose",) in only("The stack of the first failed call", "function")
    assert rows == {}


def test_queries_find_rows_in_a_real_gpus_trace():
    assert [title for title, rows in answers(PROJECT / "tests/fixtures/format-3.db").items() if not rows] == []


def executable(path, command):
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o755)


def run_recipe(bench, command, status):
    settings = {
        "PATH": f"{bench.folder}:{bench.tool.parent}:{bench.environment['PATH']}",
        "GITHUB_STEP_SUMMARY": "summary.md",
        "LSAN_OPTIONS": "detect_leaks=0",
    }
    return bench.execute("sh", "-c", command, env=settings, status=status)


def recipe(start, end):
    [command] = [block for block in blocks("ci.md", "sh") if block.startswith(start) and block.endswith(f"{end}\n")]
    return command


@pytest.mark.parametrize("service", ["GitHub", "GitLab"])
def test_recipe_fails_on_a_new_error_and_leaves_its_artifacts(bench, service):
    github, gitlab = map(yaml.safe_load, blocks("ci.md", "yaml"))
    if service == "GitHub":
        command, artifacts = github[0]["run"], [github[1]["with"]["path"], "summary.md"]
    else:
        [command], kept = gitlab["audit"]["script"], gitlab["audit"]["artifacts"]
        artifacts = [*kept["paths"], *kept["reports"].values()]
    executable(bench.folder / "app", f'"{bench.programs}/pipeline" overrun')
    run_recipe(bench, recipe("cuaudit run --write json", "./app"), 0)
    run_recipe(bench, command, 0)
    executable(bench.folder / "app", f'"{bench.programs}/pipeline" overrun race')
    run_recipe(bench, command, 1)
    assert [name for name in artifacts if "stream-race" not in (bench.folder / name).read_text()] == []


def failed_tests(bench):
    return [case.get("classname") for case in ElementTree.parse(bench.folder / "cuaudit.xml").findall(".//*[failure]")]


def test_ctest_recipe_names_the_test(bench):
    tests = "".join(
        f'add_test(NAME {stage}s COMMAND "{bench.programs}/pipeline" {stage})\n' for stage in ("convert", "race")
    )
    [labels] = blocks("ci.md", "cmake")
    (bench.folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(p NONE)\nenable_testing()\n{tests}{labels}"
    )
    bench.execute("cmake", ".")
    run_recipe(bench, recipe("cuaudit run", "ctest -j16"), 1)
    assert failed_tests(bench) == ["races"]


def test_pytest_recipe_names_the_test_that_started_the_process(bench):
    executable(bench.folder / "pytest", f'exec "{sys.executable}" -B -m pytest')
    shutil.copy(bench.programs / "pipeline", bench.folder)
    (bench.folder / "test_app.py").write_text("import os\ndef test_races(): assert os.system('./pipeline race') == 0")
    run_recipe(bench, recipe("cuaudit run", "pytest"), 1)
    assert failed_tests(bench) == ["test_app.py::test_races"]


def test_example_of_suppressions_is_well_formed(bench):
    [example] = re.findall(r"## Suppressions\n\n```\n(.*?)```", (PROJECT / "docs/ci.md").read_text(), re.DOTALL)
    (bench.folder / "known.supp").write_text(example)
    assert len(bench.record("pipeline", "launch").report("--suppress", "known.supp")["suppressions"]) == 4


def test_links_lead_somewhere():
    for page in [PROJECT / "README.md", *(PROJECT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                page,
                anchor,
            )
