#!/usr/bin/env python3
"""Copy the licence texts of the tarball's libraries from their installed packages, and name their exact sources."""

import argparse
import json
import re
import shutil
import subprocess
from pathlib import Path

COMPILED_IN = [Path("/usr/include/stb/stb_ds.h"), Path("/usr/include/xxhash.h")]
COMMON_LICENCES = Path("/usr/share/common-licenses")
# The LGPL 3 is a supplement to the GPL 3, and asks for a copy of both.
ALWAYS_COPIED = {"GPL-3", "LGPL-3", "LGPL-2.1"}
HEADING = """\
The libraries in this build of cuaudit, and their exact sources. Their notices are in this folder, under the same
names. Where a notice cites /usr/share/common-licenses, that text is in common-licenses here.

"""


def output_of(*command: str) -> str:
    try:
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()
    except FileNotFoundError:
        raise SystemExit(f"dist: {command[0]} was not found; the tarball is built on Debian") from None
    except subprocess.CalledProcessError as error:
        raise SystemExit(f"dist: {' '.join(command)} failed: {error.stderr.strip()}") from None


def static_archives(link_flags: list[str]) -> list[str]:
    archives, is_static = [], False
    for flag in link_flags:
        is_static = {"-Wl,-Bstatic": True, "-Wl,-Bdynamic": False}.get(flag, is_static)
        if is_static and flag.startswith("-l"):
            archives.append(f"lib{flag[2:]}.a")
    return list(dict.fromkeys(archives))


def copy_from_debian(file: Path, folder: Path) -> str:
    """Copy the notice of the package that owns the file, and return its entry for SOURCES."""
    package = output_of("dpkg-query", "--search", str(file)).split(": ")[0]
    source = output_of("dpkg-query", "--show", "--showformat=${source:Package}=${source:Version}", package)
    notice = Path("/usr/share/doc", package.split(":")[0], "copyright")
    if not notice.exists():
        raise SystemExit(f"dist: {notice} is missing; reinstall {package}")
    name = file.stem
    shutil.copyfile(notice, folder / name)
    cited = re.findall(rf"{COMMON_LICENCES}/([\w.-]*\w)", notice.read_text(errors="replace"))
    for licence in ALWAYS_COPIED.union(cited):
        if (COMMON_LICENCES / licence).exists():
            shutil.copyfile(COMMON_LICENCES / licence, folder / "common-licenses" / licence)
    return f"{name}\n    {distribution()}: apt-get source {source}\n"


def distribution() -> str:
    match = re.search(r'^PRETTY_NAME="(.*)"', Path("/etc/os-release").read_text(), re.MULTILINE)
    return match[1] if match else "Debian"


def copy_from_conda(prefix: Path, pattern: str, name: str, folder: Path) -> str:
    """The same for a package in a conda prefix. Its texts stay in the installer's cache."""
    records = [json.loads(path.read_text()) for path in prefix.glob(f"conda-meta/{pattern}-[0-9]*.json")]
    texts = [Path(record["extracted_package_dir"], "info/licenses") for record in records]
    if len(texts) != 1 or not texts[0].is_dir():
        raise SystemExit(f"dist: conda's cache lacks the licence of {name}; remove {prefix}, and try again")
    files = sorted(path for path in texts[0].rglob("*") if path.is_file())
    (folder / name).write_bytes(b"\n".join(path.read_bytes() for path in files))
    package = "{name}={version}={build}".format_map(records[0])
    return f"{name}\n    conda-forge: {package}, whose info/recipe names the source archive\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conda_prefix", type=Path, help="where libunwind and the old glibc are")
    parser.add_argument("folder", type=Path, help="the folder to write to")
    parser.add_argument("link_flags", nargs="+")
    args = parser.parse_args()

    (args.folder / "common-licenses").mkdir(parents=True)
    archives = [*static_archives(args.link_flags), "libgcc.a"]
    files = [Path(output_of("cc", f"-print-file-name={archive}")).resolve() for archive in archives]
    entries = [copy_from_debian(file, args.folder) for file in files + COMPILED_IN]
    entries.append(copy_from_conda(args.conda_prefix, "libunwind", "libunwind", args.folder))
    entries.append(copy_from_conda(args.conda_prefix, "sysroot_linux-*", "glibc", args.folder))
    (args.folder / "SOURCES").write_text(HEADING + "".join(entries))


if __name__ == "__main__":
    main()
