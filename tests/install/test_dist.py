"""The tarball, run by a user other than root in a file system that holds glibc 2.28 and nothing of this machine."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import PROJECT, Bench
from main_job import check_main_job, use_installation
from making import make
from portable import *  # noqa: F403

OLD_GLIBC = PROJECT / ".deps/glibc2.28"
GLIBC_FILES = ["libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "ld-linux-x86-64.so.2"]
NOBODY = 65534


class OldGlibcBench(Bench):
    def __init__(self, site, folder):
        super().__init__(site / "build", False, folder)
        self.site = site
        self.environment = {name: self.environment[name] for name in ("LD_LIBRARY_PATH", "STANDIN_SLEEP")}

    def start(self, *command, env=None, **options):
        user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] if os.getuid() == 0 else []
        mounts = ["--ro-bind", self.site / "lib64", "/lib64", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        mounts += ["--ro-bind", self.site, self.site, "--bind", self.folder, self.folder]
        variables = [word for name, value in (env or {}).items() for word in ("--setenv", name, value)]
        return super().start(*user, "bwrap", *mounts, *variables, *command, **options)


@pytest.fixture(scope="module")
def site(request):
    """A folder that every user can reach, with the unpacked tarball, the test programs and the old glibc."""
    build = request.config.getoption("--build").resolve()
    with tempfile.TemporaryDirectory() as name:
        site = Path(name)
        site.chmod(0o755)
        tarball = max(build.glob("cuaudit-*.tar.gz"), key=os.path.getmtime)
        subprocess.run(["tar", "-C", site, "-xf", tarball], check=True)
        (site / tarball.name.removesuffix(".tar.gz")).rename(site / "build")
        (site / "lib64").mkdir()
        [sysroot] = OLD_GLIBC.glob("*/sysroot")
        for library in [*(sysroot / "lib64" / name for name in GLIBC_FILES), OLD_GLIBC / "lib/libgcc_s.so.1"]:
            shutil.copy(library, site / "lib64")
        shutil.copytree(site / "build", site / "untouched")
        shutil.copytree(build / "glibc2.28/tests", site / "build/tests", symlinks=True)
        subprocess.run(["chmod", "-R", "a+rX", site / "lib64", site / "build/tests"], check=True)
        yield site


@pytest.fixture
def unpacked(site):
    return site / "untouched"


@pytest.fixture
def bench(site):
    with tempfile.TemporaryDirectory() as folder:
        if os.getuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
        yield OldGlibcBench(site, Path(folder))


@pytest.fixture
def host_bench(request, tmp_path):
    return Bench(request.config.getoption("--build").resolve(), False, tmp_path)


def test_main_job_on_glibc_2_28_without_root(bench):
    assert "release version 2.28." in bench.execute("/lib64/libc.so.6").stdout
    check_main_job(bench)
    assert (bench.folder / "launched.db").stat().st_uid != 0


def test_bundled_unwinder_loads_there(bench):
    modules = bench.record("misuse", "foreign_stream").column("SELECT path FROM modules")
    assert f"{bench.build}/lib/cuaudit/libunwind.so.8" in modules


def test_library_between_the_loaders_segments_is_not_taken_for_the_loader(bench):
    """Address randomization puts the stand-in driver there on about one run in four."""
    for _ in range(20):
        assert bench.record("routes", "look_ups").value("SELECT count(*) FROM memsets") == 9


def test_main_job_on_this_machines_glibc(host_bench, unpacked):
    check_main_job(use_installation(host_bench, unpacked))


def test_every_elf_file_needs_only_glibc_2_28(unpacked):
    files = [path for path in unpacked.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    assert {"cuaudit", "libcuaudit.so", "libunwind.so.8"} < {path.name for path in files}
    for path in files:
        listing = subprocess.check_output(["readelf", "--wide", "--dynamic", "--version-info", path], text=True)
        assert set(re.findall(r"\(NEEDED\).*\[(.*)\]", listing)) <= set(GLIBC_FILES), path
        needed = re.findall(r"Name: (\S+) +Flags", listing)
        assert needed or path.suffix == ".o", path
        assert [name for name in needed if not re.fullmatch(r"GLIBC_2\.(1?\d|2[0-8])(\.\d)?", name)] == [], path


def test_no_file_names_the_checkout(unpacked):
    places = re.compile(b"|".join(re.escape(bytes(path)) + b"/" for path in (PROJECT, OLD_GLIBC.resolve())))
    assert [path for path in unpacked.rglob("*") if path.is_file() and places.search(path.read_bytes())] == []


def test_every_library_has_its_notice_and_its_source_named(unpacked):
    manual = unpacked / "share/doc/cuaudit"
    sources = dict(re.findall(r"^(\S+)\n +(.*=.*)", (manual / "licences/SOURCES").read_text(), re.MULTILINE))
    linked = set(re.findall(r" -l(\w+)", (manual / "relink/Makefile").read_text())) - {"m", "dl"}
    bundled = {path.name.split(".")[0] for path in (unpacked / "lib/cuaudit").iterdir()}
    assert {f"lib{name}" for name in linked} | bundled | {"stb_ds", "xxhash"} <= set(sources)
    assert re.search(r"apt-get source elfutils=0\.\d+", sources["libdw"])
    notice = (manual / "NOTICE").read_text().lower()
    for name in sources:
        assert re.search(rf"\b(lib)?{name.removeprefix('lib')}\b", notice), name
        assert "copyright" in (manual / "licences" / name).read_text().lower()
    assert "LESSER GENERAL PUBLIC LICENSE" in (manual / "licences/common-licenses/LGPL-3").read_text()
    assert "Apache License" in (manual / "LICENSE").read_text()


def test_relinking_takes_the_users_own_libdw(host_bench, unpacked):
    root = shutil.copytree(unpacked, host_bench.folder / "relinked")
    relink, ours = root / "share/doc/cuaudit/relink", host_bench.execute("cc", "-print-file-name=libdw.a").stdout
    host_bench.execute("objcopy", "--add-symbol", "users_own_mark=0", ours.strip(), "libdw.a")
    make(f"LDFLAGS=-L{host_bench.folder}", folder=relink)
    (relink / "cuaudit").replace(root / "bin/cuaudit")
    (relink / "libcuaudit.so").replace(root / "lib/libcuaudit.so")
    assert b"users_own_mark" in (root / "bin/cuaudit").read_bytes()
    check_main_job(use_installation(host_bench, root))
