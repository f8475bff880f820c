"""cuaudit export."""

import csv
import io
import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from harness import HOSTILE, PROJECT, SHOWN, Trace, change, line_of, make_hostile


def exported(trace, form):
    trace.bench.cuaudit("export", trace.path, "--format", form, "-o", "export")
    return (trace.bench.folder / "export").read_bytes().decode()


def graphviz(trace, form):
    return subprocess.check_output(["dot", f"-T{form}"], input=exported(trace, "dot"), text=True)


def edges(trace):
    graph = json.loads(graphviz(trace, "dot_json"))
    names = {node["_gvid"]: node["label"].split("\\n")[0] for node in graph["objects"]}
    return {(names[edge["tail"]], names[edge["head"]], edge["class"]) for edge in graph["edges"]}


def flows(events):
    """The name of each, and of the slices at its two ends."""
    slices = [event for event in events if event["ph"] == "X"]

    def name_at(end):
        around = [s for s in slices if s["tid"] == end["tid"] and s["ts"] <= end["ts"] <= s["ts"] + s["dur"]]
        return min(
            around,
            key=lambda s: (end["ts"] - s["ts"], (s["cat"] in ("record", "event_wait")) != (end["name"] == "precedes")),
        )["name"]

    starts = {event["id"]: event for event in events if event["ph"] == "s"}
    ends = [event for event in events if event["ph"] == "f"]
    assert all(starts[end["id"]]["ts"] <= end["ts"] for end in ends)
    return {(end["name"], name_at(starts[end["id"]]), name_at(end)) for end in ends}


def test_perfetto_has_flows_from_calls_to_work_and_from_records_to_waits(bench):
    events = json.loads(exported(bench.record("pipeline", "convert", "launch"), "perfetto"))["traceEvents"]
    assert flows(events) >= {("submits", "cuLaunchKernel", "fill"), ("precedes", "cuEventRecord", "cuStreamWaitEvent")}
    assert [event["name"] for event in events if event.get("cat") == "range"] == ["convert", "launch"]
    [copy] = [event for event in events if event.get("cat") == "copy"]
    assert (copy["name"], copy["args"]["line"]) == ("device to device", line_of("consume", "pipeline.c"))


def test_a_real_gpus_trace_is_exported_whole(bench):
    trace = Trace(bench, shutil.copy(PROJECT / "tests/fixtures/format-3.db", bench.folder))
    slices = [event for event in json.loads(exported(trace, "perfetto"))["traceEvents"] if event["ph"] == "X"]
    assert sum(event["cat"] in ("call", "wait", "failed") for event in slices) == trace.value(
        "SELECT count(*) FROM calls"
    )
    longest = trace.value("SELECT max(duration_ns) FROM gpu_activities WHERE kind = 'copy'")
    assert max(event["dur"] for event in slices if event["cat"] == "pageable") == longest / 1000
    rows = list(csv.DictReader(io.StringIO(exported(trace, "csv"), newline="")))
    assert [int(row["id"]) for row in rows] == trace.column("SELECT id FROM calls ORDER BY id")
    assert sum(int(row["bytes"]) for row in rows if row["copy"]) == trace.value("SELECT sum(bytes) FROM copies")
    assert sum(int(row["gpu_ns"] or 0) for row in rows) == trace.value(
        "SELECT sum(duration_ns) FROM gpu_activities WHERE call_id"
    )
    subprocess.run(["acyclic", "-n"], input=exported(trace, "dot"), text=True, check=True)


@pytest.mark.parametrize("flags", [[], ["--no-timing"], ["--exact"]])
def test_dot_has_the_order_that_the_calls_make(bench, flags):
    assert edges(bench.record("pipeline", "convert", "launch", flags=flags)) >= {
        ("cuMemsetD8Async", "cuEventRecord", "stream"),
        ("cuEventRecord", "cuStreamWaitEvent", "event"),
        ("cuStreamWaitEvent", "cuMemcpyDtoDAsync", "stream"),
        ("cuMemcpyDtoDAsync", "cuCtxSynchronize", "wait"),
        ("cuCtxSynchronize", "fill", "host"),
    }


def test_dot_has_the_legacy_streams_edges_and_none_in_a_race(bench):
    assert ("fill", "cuMemsetD8Async", "legacy") in edges(bench.record("pipeline", "on_default_streams"))
    assert ("cuMemsetD8Async", "fill") not in {edge[:2] for edge in edges(bench.record("pipeline", "race_with_kernel"))}


def test_the_users_text_stays_text(bench):
    trace = make_hostile(bench.record("pipeline", "launch"))
    [row] = [row for row in csv.DictReader(io.StringIO(exported(trace, "csv"), newline="")) if row["kernel"]]
    assert (row["kernel"], row["range"], row["file"]) == ("'" + SHOWN, "'" + SHOWN, "/" + SHOWN)
    names = [
        event["name"]
        for event in json.loads(exported(trace, "perfetto"))["traceEvents"]
        if event.get("cat") == "kernel"
    ]
    assert names == [HOSTILE.decode(errors="replace")]
    change(trace.path, "UPDATE raw_kernels SET name = CAST(? AS TEXT)", b'"]; x [\\N &amp; \xff')
    texts = [text.text for text in ElementTree.fromstring(graphviz(trace, "svg")).findall(".//{*}text")]
    assert '"]; x [\\N &amp; \\xff' in texts


def test_bad_usage_and_an_incomplete_trace(bench):
    trace = bench.record("pipeline", "launch")
    assert "needs --format" in bench.complaint("export", trace.path)
    assert "use perfetto, csv or dot" in bench.complaint("export", trace.path, "--format", "or")
    assert "is not overwritten" in bench.complaint("export", trace.path, "--format", "csv", "-o", trace.path)
    change(trace.path, "UPDATE raw_processes SET ending = 'lost'")
    assert "incomplete" in bench.complaint("export", trace.path, "--format", "csv")
