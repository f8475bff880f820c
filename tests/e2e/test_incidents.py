"""A run does not pass if one of its processes was killed, or was not recorded."""

import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.standin

GATE = ["--fail-on", "error"]

CRASHES = {"ASAN_OPTIONS": "handle_segv=0"}


def shell(bench, script, status, *flags, **options):
    """$0 is the server. Returns the summary of the run's own report."""
    command = ["run", *GATE, *flags, "--write", "json=r.json", "--", "sh", "-c", script, bench.programs / "server"]
    bench.cuaudit(*command, status=status, **options)
    return json.loads((bench.folder / "r.json").read_text())["summary"]


def accepting(bench, line):
    (bench.folder / "accepted").write_text(f"{line}\n")
    return ["--suppress", "accepted"]


@pytest.mark.parametrize("bare", [False, True], ids=["run", "preload"])
@pytest.mark.parametrize("end", [signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL])
def test_a_crash_is_incomplete_in_every_format(bench, end, bare):
    if bare and not exit_status_outlasts_process():
        pytest.skip("only Linux 6.15 and later tell how another's child has ended")
    trace = bench.record("server", "steps=13", f"signal={end:d}", bare=bare, status=-end, env=CRASHES)
    summary = trace.report(status=2)["summary"]
    assert (summary["outcome"], summary["complete"]) == ("incomplete", False)
    assert summary["blind_spots"][0] == f"server was killed by {end.name}"
    assert trace.rows("SELECT process_id, kind, signal FROM incidents") == [(1, "killed", end)]
    marks = {
        "markdown": "## cuaudit: the trace is incomplete",
        "junit": '<error message="server was',
        "github": "::error",
    }
    for name, mark in marks.items():
        assert mark in bench.cuaudit("report", trace.path, "--format", name, status=2).stdout


def exit_status_outlasts_process():
    return tuple(map(int, os.uname().release.split("-")[0].split(".")[:2])) >= (6, 15)


@pytest.mark.parametrize("end", ["_exit", "exec", f"signal={signal.SIGTERM:d}", f"signal={signal.SIGINT:d}"])
def test_a_program_that_ends_or_is_asked_to_stop_is_complete(bench, end):
    trace = bench.record("server", "steps=13", end, status=None)
    assert trace.report()["summary"]["outcome"] == "pass"


@pytest.mark.skipif(not exit_status_outlasts_process(), reason="a stand-in's process ends too quickly to be seen")
def test_a_crash_that_the_parent_ignores_fails_the_gate_unless_it_is_accepted(bench):
    script = f'CUAUDIT_LABEL=Death.Aborts "$0" steps=13 signal={signal.SIGABRT:d}; true'
    assert shell(bench, script, 2)["outcome"] == "incomplete"
    for line in ("killed", "killed signal:abrt program:server", "killed signal:SIGABRT test:Death.*"):
        assert shell(bench, script, 0, *accepting(bench, line))["outcome"] == "pass"
    assert "accepted: 1 process by accepted:1" in bench.cuaudit("report", "trace.db", "--suppress", "accepted").stdout
    for line in ("*", "unrecorded", "killed signal:KILL", "killed program:client"):
        bench.cuaudit("report", "trace.db", *accepting(bench, line), status=2)


def test_a_killed_launcher_counts_too(bench):
    summary = shell(bench, '"$0" steps=13; kill -KILL $$', -signal.SIGKILL)
    assert (summary["outcome"], summary["blind_spots"][0]) == ("incomplete", "sh was killed by SIGKILL")


def test_an_error_before_a_crash_still_fails_as_an_error(bench):
    summary = shell(bench, f'exec "$0" race signal={signal.SIGABRT:d}', 1)
    assert (summary["outcome"], summary["complete"]) == ("fail", False)
    bench.cuaudit("report", "trace.db", status=1)


@pytest.mark.parametrize(
    ("line", "words"), [("killed file:a.cu", "use program, signal"), ("leak signal:9", "'signal'")]
)
def test_conditions_must_fit_their_line(bench, line, words):
    assert words in bench.complaint("run", *accepting(bench, line), "--", "true")


WITHOUT_PRELOAD = {
    "env": 'env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" "$0" race',
    "shell": 'LD_PRELOAD= "$0" race',
    **{
        name: f"{sys.executable} -c 'import ctypes, os, subprocess, sys; program = sys.argv[1]; {code}' \"$0\"; true"
        for name, code in {
            "subprocess": "subprocess.run([program], env={})",
            "posix_spawn": "os.wait4(os.posix_spawn(program, [program], {}), 0)",
            "execle": 'ctypes.CDLL(None).execle(program.encode(), b"server", b"race", None, None)',
        }.items()
    },
}


@pytest.mark.parametrize("way", WITHOUT_PRELOAD)
def test_a_cuda_program_without_the_preload_is_missed_aloud(bench, way):
    summary = shell(bench, f'"$0" steps=13; {WITHOUT_PRELOAD[way]}', 2)
    assert summary["blind_spots"][0] == "server was not recorded: its environment lacks cuaudit's LD_PRELOAD"
    bench.cuaudit("report", "trace.db", *accepting(bench, "unrecorded program:server"))


def test_another_program_without_the_preload_is_a_blind_spot(bench):
    summary = shell(bench, '"$0" steps=13; env -i env; env -i env; env -i /sbin/ldconfig -p >/dev/null', 0)
    assert [spot for spot in summary["blind_spots"] if "not recorded" in spot] == [
        "if env or its children used CUDA, that was not recorded: its environment lacks cuaudit's LD_PRELOAD"
    ]
    assert bench.cuaudit("run", "--", "env", "-i", "A=b", "env", status=2).stdout == "A=b\n"


def test_lists_of_arguments_reach_the_program(bench):
    code = 'import ctypes; ctypes.CDLL(None).execlp(b"echo", b"echo", b"a b", b"", b"c", None)'
    assert bench.cuaudit("run", "--", sys.executable, "-c", code, status=2).stdout == "a b  c\n"


@pytest.mark.parametrize("way", ["{} run -o inner.db --", "CUAUDIT_OUTPUT=inner.db"], ids=["nested run", "variable"])
def test_a_process_that_goes_into_another_trace_is_named(bench, way):
    summary = shell(bench, f'"$0" steps=13; {way.format(bench.tool)} "$0" race', 2)
    assert summary["blind_spots"][0].startswith("server was not recorded: it went into another trace, /")
    bench.cuaudit("report", "inner.db", status=1)


@pytest.mark.parametrize(("link", "name"), [("trace.db", "alias"), (".", "alias/trace.db")])
def test_another_path_to_the_trace_records_into_it(bench, link, name):
    (bench.folder / "alias").symlink_to(link)
    summary = shell(bench, f'"$0" steps=13; CUAUDIT_OUTPUT={name} "$0" race', 1)
    assert (summary["processes"], summary["complete"]) == (2, True)
    assert bench.files() == ["alias", "r.json", "trace.db"]


@pytest.mark.skipif(os.geteuid(), reason="only root can become another user")
@pytest.mark.parametrize(("mode", "cause"), [(0o755, "cannot make a spool"), (0o700, "cannot read libcuaudit.so")])
def test_a_child_of_another_user_is_named(bench, mode, cause):
    with tempfile.TemporaryDirectory() as folder:
        public = Path(folder)
        public.chmod(0o755)
        for part in ("bin", "lib", "tests/standin"):
            shutil.copytree(bench.build / part, public / part, symlinks=True)
        shutil.copy(bench.programs / "server", public)
        (public / "lib").chmod(mode)
        bench.tool, bench.programs = public / "bin/cuaudit", public
        script = '"$0" steps=13; setpriv --reuid 65534 --regid 65534 --clear-groups "$0" race; true'
        summary = shell(bench, script, 2, env={"LD_LIBRARY_PATH": public / "tests/standin"})
    assert summary["blind_spots"][0].startswith("server was not recorded: ")
    assert cause in summary["blind_spots"][0]


@pytest.mark.parametrize(
    "failing",
    [
        ["run", "--", "true"],
        ["run", "--", "no-such-program"],
        ["run", "--baseline", "missing.json", "--", "true"],
        ["report", "missing.db"],
    ],
)
def test_a_failed_command_leaves_no_earlier_pass(bench, failing):
    formats = ["json", "junit", "markdown", "sarif", "html", "github", "gitlab", "text"]
    writes = [word for name in formats for word in ("--write", f"{name}=r.{name}")]
    bench.record("server", "steps=13", flags=writes)
    bench.cuaudit(failing[0], *writes, *failing[1:], status=2)
    assert json.loads((bench.folder / "r.json").read_text())["summary"]["outcome"] == "incomplete"
    for name in set(formats) - {"gitlab"}:
        assert "before it could write this report" in (bench.folder / f"r.{name}").read_text(), name


def test_a_baseline_that_is_also_written_survives_a_failed_run(bench):
    bench.record("server", "race", flags=["--write", "json=b.json"])
    both = [*GATE, "--baseline", "b.json", "--write", "json=b.json"]
    bench.cuaudit("run", *both, "--", "true", status=2)
    bench.record("server", "race", flags=both)


def test_an_option_after_the_program_gets_a_hint(bench):
    command = ["sh", "-c", '"$0" race', bench.programs / "server", "--fail-on=error"]
    assert "--fail-on went to sh, not to cuaudit" in bench.cuaudit("run", *command).stderr
    assert "went to" not in bench.cuaudit("run", "--", *command).stderr


def test_another_preload_may_print_at_exit(bench):
    source = '#include <stdio.h>\n__attribute__((destructor)) void f(void) { fprintf(stderr, "bye%*s\\n", 99999, ""); }'
    (bench.folder / "talk.c").write_text(source)
    bench.execute("cc", "-shared", "-fPIC", "talk.c", "-o", "talk.so")
    settings = {"LD_PRELOAD": bench.folder / "talk.so", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert bench.record("server", "steps=13", flags=GATE, env=settings).report()["summary"]["outcome"] == "pass"
