"""What an installed cuaudit must be able to do."""

from harness import line_of, sites


def use_installation(bench, root):
    bench.tool, bench.shim = root / "bin/cuaudit", root / "lib/libcuaudit.so"
    return bench


def check_main_job(bench):
    """Records a program with the launcher and with a bare preload, and reports its bug on its line."""
    line = line_of("foreign stream used", "misuse.c")
    for name, bare in [("launched.db", False), ("preloaded.db", True)]:
        trace = bench.record("misuse", "foreign_stream", name=name, bare=bare)
        [finding] = trace.alarms()
        assert (finding["rule"], sites(finding)[0]) == ("foreign-stream", ("use", line))
        assert f"misuse.c:{line} in foreign_stream" in bench.cuaudit("report", name, status=1).stdout
        assert "<canvas" in bench.cuaudit("report", name, "--format", "html", status=1).stdout
