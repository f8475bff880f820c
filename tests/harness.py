"""Runs cuaudit as a user would, and reads what it leaves."""

import functools
import json
import lzma
import os
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
NOT_INHERITED = ("CUAUDIT_", "LD_PRELOAD", "PYTEST_CURRENT_TEST")
PYTHON_RELEASES = ["3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]

# A name that means something in every format, and how it has to read there.
HOSTILE = b'=1 </script><b> "q" &amp; | *x* `y` [l](http://a.io) {0} %0A \\N \x1b[31m \xff\n::a::'
SHOWN = HOSTILE.replace(b"\x1b", b"\\x1b").replace(b"\xff", b"\\xff").replace(b"\n", b"\\x0a").decode()


def line_of(mark, program):
    """The line of tests/programs/PROGRAM that carries the comment `at: MARK`. PROGRAM may be a full path."""
    lines = (PROJECT / "tests/programs" / program).read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if f"/* at: {mark} */" in line or line.endswith(f"# at: {mark}")]
    return number


def sites(finding):
    return [(site["role"], site["line"]) for site in finding["sites"]]


def change(path, sql, *values):
    """Edits a trace. With values, `sql` is one statement."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(sql, values) if values else db.executescript(sql)


def make_hostile(trace):
    """Gives the trace's kernels, ranges, streams, processes and source files that name."""
    for table, column in [("kernels", "name"), ("ranges", "name"), ("objects", "name"), ("processes", "label")]:
        change(trace.path, f"UPDATE raw_{table} SET {column} = CAST(? AS TEXT)", HOSTILE)
    change(trace.path, "UPDATE raw_frames SET file = CAST(? AS TEXT) WHERE file LIKE '%.c'", b"/" + HOSTILE)
    return trace


@functools.cache
def is_sanitized(library):
    return b"__asan_init" in library.read_bytes()


@functools.cache
def cuda_part(part):
    return Path(subprocess.check_output([PROJECT / "scripts/find-cuda", part], text=True).strip())


@functools.cache
def find_python(release):
    """The executable and the headers' folder of a CPython that scripts/setup found or installed."""
    query = "import sys, sysconfig; print(sys.executable); print(sysconfig.get_path('include'))"
    for command in (PROJECT / f".deps/python{release}/bin/python{release}", f"python{release}"):
        with suppress(OSError, subprocess.CalledProcessError):
            answer = subprocess.check_output([command, "-c", query], text=True, stderr=subprocess.DEVNULL)
            executable, headers = map(Path, answer.splitlines())
            if (headers / "Python.h").exists():
                return executable, headers
    raise FileNotFoundError(f"Python {release} or its headers are missing: run scripts/setup test")


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def preloaded(bench, output="trace.db"):
    return {"LD_PRELOAD": bench.shim, "CUAUDIT_OUTPUT": output}


def collectors_of(bench):
    def command_line(process):
        try:
            return (process / "cmdline").read_bytes()
        except OSError:
            return b""

    wanted = f"{bench.tool}\0collect\0{bench.folder}/trace.db\0".encode()
    return [int(process.name) for process in Path("/proc").glob("[0-9]*") if command_line(process) == wanted]


def has_ended(pid):
    """A dying process loses its command line some time before its locks."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True
    return "State:\tZ" in status and "Threads:\t1\n" in status


class Trace:
    def __init__(self, bench, path, process=None):
        self.bench, self.path, self.process = bench, path, process
        self.options = ()

    def rows(self, sql, *values):
        with closing(sqlite3.connect(f"file:{self.path}?mode=ro", uri=True)) as db:
            db.text_factory = lambda data: data.decode(errors="replace")
            return db.execute(sql, values).fetchall()

    def column(self, sql, *values):
        return [row[0] for row in self.rows(sql, *values)]

    def value(self, sql, *values):
        [value] = self.column(sql, *values)
        return value

    def count(self, api):
        return self.value("SELECT count(*) FROM calls WHERE api = ?", api)

    def frames(self, stack_id):
        """The origin, function, file, line and module of each frame, innermost first."""
        sql = "SELECT origin, function, file, line, module FROM frames WHERE stack_id = ? ORDER BY depth"
        return self.rows(sql, stack_id)

    def report(self, *options, status=0):
        return self.bench.json("report", self.path, "--fail-on", "never", *self.options, *options, status=status)

    def despite_a_kill(self):
        """Makes its reports accept a process that was killed."""
        self.options = ("--suppress", PROJECT / "tests/killed.supp")
        return self

    def findings(self, rule, *options):
        return [finding for finding in self.report(*options)["findings"] if finding["rule"] == rule]

    def alarms(self, *options):
        """The errors and warnings, except those on lost time."""
        findings = self.report(*options)["findings"]
        return [finding for finding in findings if finding["severity"] != "note" and finding["saving_ns"] is None]

    def savings(self, *options):
        """The warnings on lost time."""
        findings = self.report(*options)["findings"]
        return [finding for finding in findings if finding["severity"] != "note" and finding["saving_ns"] is not None]

    def blind_spots(self, *options):
        return " ".join(self.report(*options)["summary"]["blind_spots"])


class Bench:
    def __init__(self, build, gpu, folder):
        self.build, self.gpu, self.folder = build, gpu, folder
        self.tool, self.shim = build / "bin/cuaudit", build / "lib/libcuaudit.so"
        self.programs = build / "tests/programs"
        self.sanitized = is_sanitized(self.shim)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
        drivers = [os.environ.get("LD_LIBRARY_PATH"), cuda_part("lib")] if gpu else [build / "tests/standin"]
        path = ":".join(str(folder) for folder in [*drivers, self.programs] if folder)
        self.environment = inherited | {"LD_LIBRARY_PATH": path, "STANDIN_SLEEP": "1"}

    def start(self, *command, env=None, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        environment = {name: str(value) for name, value in (self.environment | (env or {})).items()}
        return subprocess.Popen(
            list(map(str, command)), env=environment, cwd=self.folder, text=True, errors="replace", **streams | options
        )

    def execute(self, *command, status=0, timeout=300, **options):
        """Runs a command to its end. A status of None accepts any."""
        with self.start(*command, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            finally:
                process.kill()
        assert "Sanitizer:" not in stderr, stderr
        assert "runtime error:" not in stderr, stderr
        assert status in (None, process.returncode), f"exit status {process.returncode}\n{stderr}"
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def cuaudit(self, *arguments, **options):
        return self.execute(self.tool, *arguments, **options)

    def json(self, command, *arguments, **options):
        return json.loads(self.cuaudit(command, *arguments, "--format", "json", **options).stdout)

    def record(self, program, *arguments, flags=(), bare=False, name="trace.db", env=None, **options):
        """Records a test program, or any program given by its full path, with `cuaudit run` or a bare preload."""
        command = [self.programs / program, *arguments]
        if bare:
            env = {"LD_PRELOAD": self.shim, "CUAUDIT_OUTPUT": name} | (env or {})
        else:
            command = [self.tool, "run", "-o", name, *flags, "--", *command]
        return Trace(self, self.folder / name, self.execute(*command, env=env, **options))

    def fixture(self, source, name="trace.db"):
        """A copy of a trace in tests/fixtures, unpacked."""
        path = PROJECT / "tests/fixtures" / source
        (self.folder / name).write_bytes(
            lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        )
        return Trace(self, self.folder / name)

    def complaint(self, *arguments, **options):
        """The one line with which cuaudit refuses a job."""
        done = self.cuaudit(*arguments, status=2, **options)
        [line] = done.stderr.splitlines()
        assert line.startswith("cuaudit: ")
        return line

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())
