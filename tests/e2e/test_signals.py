"""A signal to `cuaudit run` has the effect that it would have on the program."""

import os
import pty
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from harness import Trace, wait_until

ECHO = """
import signal, sys
wanted = {signal.Signals[name] for name in sys.argv[1:]}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
for _ in wanted:
    print(signal.Signals(signal.sigwait(wanted)).name, flush=True)
"""


@contextmanager
def running(bench, *program, launcher=(), **options):
    # A shell has a background job ignore some signals.
    command = [*launcher, "env", "--default-signal", bench.tool, "run", "--"]
    program = program or [bench.programs / "process", "serves"]
    with bench.start(*command, *program, **{"stdin": subprocess.PIPE} | options) as run:
        try:
            assert run.stdout.readline() == "ready\n"
            yield run
        finally:
            run.send_signal(signal.SIGCONT)


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("T")


def program_of(bench):
    trace = Trace(bench, bench.folder / "trace.db")
    wait_until(lambda: trace.column("SELECT pid FROM processes"))
    return trace.value("SELECT pid FROM processes")


@pytest.mark.parametrize("name", ["HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM", "ABRT", "XCPU", "PWR", "RTMIN"])
def test_run_passes_a_signal_on_and_ends_by_it(bench, name):
    number = signal.Signals[f"SIG{name}"]
    with running(bench) as run:
        run.send_signal(number)
        assert run.wait(30) == -number
        assert "cuaudit: 0 errors" in run.stderr.read()


def test_a_server_gets_the_signals_that_it_gives_a_meaning(bench):
    names = ["SIGWINCH", "SIGTTIN", "SIGTTOU", "SIGTSTP", "SIGURG"]
    with running(
        bench, sys.executable, "-c", ECHO, *names, env={"LSAN_OPTIONS": "detect_leaks=0"}, preexec_fn=os.setpgrp
    ) as run:
        for name in names:
            run.send_signal(signal.Signals[name])
            assert run.stdout.readline() == f"{name}\n"
        run.wait(30)


def test_an_alarm_that_was_set_before_the_start_reaches_the_program(bench):
    start_with_alarm = "import os, signal, sys; signal.alarm(4); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", start_with_alarm, bench.tool, "run", "--", shutil.which("sleep"), 30]
    with bench.start(*command, stdout=subprocess.DEVNULL) as run:
        assert run.wait(20) == -signal.SIGALRM
        assert "nothing was recorded" in run.stderr.read()


@pytest.mark.standin
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_run_stops_and_continues_with_the_program(bench, send):
    with running(bench, preexec_fn=os.setpgrp) as run:
        program = program_of(bench)
        for _ in range(2):
            send(run.pid, signal.SIGTSTP)
            wait_until(lambda: is_stopped(run.pid) and is_stopped(program))
            send(run.pid, signal.SIGCONT)
            wait_until(lambda: not is_stopped(run.pid) and not is_stopped(program))
        run.communicate(timeout=30)
    assert run.returncode == 0


def test_a_program_that_is_stopped_alone_is_continued_alone(bench):
    with running(bench, preexec_fn=os.setpgrp) as run:
        program = program_of(bench)
        os.kill(program, signal.SIGSTOP)
        wait_until(lambda: is_stopped(program))
        os.kill(program, signal.SIGCONT)
        run.communicate(timeout=30)
    assert run.returncode == 0


@pytest.mark.standin
@pytest.mark.parametrize(("act", "number"), [("hang up", signal.SIGHUP), ("interrupt", signal.SIGINT)])
@pytest.mark.parametrize("wrapper", [[], ["timeout", 60]], ids=["in our group", "in its own"])
def test_a_terminal_reaches_the_program_when_run_leads_the_session(bench, act, number, wrapper):
    keyboard, terminal = pty.openpty()
    waits_on_a_pipe = [*wrapper, "sh", "-c", 'exec "$0" serves <>pipe', bench.programs / "process"]
    os.mkfifo(bench.folder / "pipe")
    with running(bench, *waits_on_a_pipe, launcher=["setsid", "--ctty"], stdin=terminal) as run:
        os.close(terminal)
        os.close(keyboard) if act == "hang up" else os.write(keyboard, b"\x03")
        try:
            assert run.wait(30) == -number
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
