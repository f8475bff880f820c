"""Several traces are read on several cores, or reduced to summaries where they lie. Each way gives one report."""

import shutil

import pytest
from e2e.test_ranks import SKIP, waiting_job
from harness import PROJECT
from jobs import PYTHON_SETTINGS, launcher, record_ranks, write_program

pytestmark = pytest.mark.standin
FIXTURES = PROJECT / "tests/fixtures"
RACE = "fill(one, x)\nif rank % 2:\n    copy(two, y, x)\nsynchronize()\n"


def report(bench, *arguments):
    return bench.json("report", *arguments, status=None)


def in_one_process(bench, *arguments):
    """A timeline needs all the traces in one audit, so nothing is merged."""
    return report(bench, *arguments, "--write", "html=timeline.html")


def test_summaries_made_under_mpirun_merge_to_the_report_of_the_traces(bench):
    text = "\n".join(line[4:] for line in SKIP.splitlines())
    straggling = "\n".join(line[8:] for line in waiting_job("(2,)", "1 if rank == 2 else 21").splitlines())
    program = write_program(bench, f"{RACE}{straggling}\nworld = join('other')\n{text}\n")
    as_rank = ["sh", "-c", 'RANK=$OMPI_COMM_WORLD_RANK WORLD_SIZE=3 exec "$@"', "sh"]
    bench.execute(*launcher(3), *as_rank, bench.tool, "run", "-o", "%r.db", "--", *program, env=PYTHON_SETTINGS)
    bench.execute(*launcher(3), bench.tool, "summarize", "%r.db", "-o", "%r.summary", env=PYTHON_SETTINGS)
    traces, summaries = ([f"{rank}.{kind}" for rank in range(3)] for kind in ("db", "summary"))
    whole = report(bench, *traces)
    assert {"stream-race", "straggler", "collective-mismatch"} <= {finding["rule"] for finding in whole["findings"]}
    assert report(bench, *summaries) == in_one_process(bench, *traces) == whole
    bench.cuaudit("summarize", summaries[0], traces[1], "-o", "host.summary")
    assert report(bench, "host.summary", traces[2], "-j", 1) == whole


def test_real_traces_merge_to_what_one_audit_finds(bench):
    for path in [*FIXTURES.glob("format-*.db"), *FIXTURES.glob("costs/[bdlnps]*.db.xz"), FIXTURES / "training.db.xz"]:
        bench.fixture(path, path.name.removesuffix(".xz"))
    traces = sorted(bench.folder.glob("*.db"))
    traces += [shutil.copy(trace, trace.with_suffix(".again")) for trace in traces[:6]]
    whole = in_one_process(bench, *traces)
    assert len(whole["findings"]) > 20
    assert report(bench, *traces) == whole


def test_the_gate_applies_to_summaries_that_were_made_with_it(bench):
    traces = [trace.path for trace in record_ranks(bench, RACE)]
    (bench.folder / "rules.supp").write_text("stream-race file:job.py\n")
    gate = ["--suppress", "rules.supp", "--severity", "default-stream-use=warning"]
    bench.cuaudit("summarize", *traces, "-o", "job.summary", *gate)
    merged = report(bench, "job.summary", *gate, "--severity", "stream-race=note")
    assert merged == in_one_process(bench, *traces, *gate, "--severity", "stream-race=note")
    assert merged["summary"]["suppressed"] == 1
    assert "job.summary: the summary was made with other options" in bench.complaint("report", "job.summary")


def test_a_bad_summary_gets_a_clear_error(bench):
    trace = shutil.copy(FIXTURES / "format-3.db", bench.folder / "50%.db")
    bench.cuaudit("summarize", trace, "-o", "whole")
    whole = (bench.folder / "whole").read_bytes()
    middle = len(whole) // 2
    for content, complaint in [
        (whole[:middle], "damaged or cut short"),
        (whole[:24], "damaged or cut short"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "damaged or cut short"),
        (whole[:16] + b"\xff" + whole[17:], "newer format"),
    ]:
        (bench.folder / "bad").write_bytes(content)
        assert complaint in bench.complaint("report", "bad")
    assert "it has a trace that whole has too" in bench.complaint("report", "whole", trace)
    assert "the timeline needs traces" in bench.complaint("report", "whole", "--format", "html")
    assert "missing.db: No such file" in bench.complaint("summarize", trace, "missing.db", "absent.db", "-o", "other")
    assert "is a trace, and is not overwritten" in bench.complaint("summarize", trace, "-o", trace)
    assert "is a summary, and is not overwritten" in bench.complaint("report", "-o", "whole", trace)
    assert "it is a summary, and this command needs traces" in bench.complaint("stats", "whole")
    assert (bench.folder / "whole").read_bytes() == whole
    assert "needs -o FILE" in bench.complaint("summarize", trace)


def test_a_summary_of_the_first_format_still_opens(bench):
    findings = report(bench, FIXTURES / "summary-1")["findings"]
    assert [finding["rule"] for finding in findings if finding["severity"] != "note"] == [
        "stream-race",
        "collective-mismatch",
        "straggler",
    ]
