"""Read entry points and error names out of an installed CUDA toolkit's headers."""

import re
import shlex
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

INTEROP_DRIVER_HEADERS = ["cudaGL.h", "cudaEGL.h", "cudaVDPAU.h", "cudaProfiler.h"]
RUNTIME_HEADERS = [
    "cuda_runtime_api.h",
    "cuda_profiler_api.h",
    "cuda_gl_interop.h",
    "cuda_egl_interop.h",
    "cuda_vdpau_interop.h",
    "crt/host_runtime.h",
    "crt/device_functions.h",
]


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str


@dataclass(frozen=True)
class Prototype:
    name: str
    returns: str
    parameters: tuple[Parameter, ...]


def read_header(path: Path) -> str:
    """Return the header without comments, or nothing if this toolkit lacks it."""
    text = path.read_text(errors="replace") if path.exists() else ""
    return re.sub(r"/\*.*?\*/|//[^\n]*", " ", text, flags=re.DOTALL)


def parse_parameters(text: str) -> tuple[Parameter, ...]:
    text = re.sub(r"__dv\([^)]*\)|=[^,]*", "", " ".join(text.split()))
    parameters = []
    for declaration in (piece.strip() for piece in text.split(",")):
        if declaration not in ("", "void"):
            match = re.fullmatch(r"(.*[ *])(\w+)", declaration)
            parameters.append(Parameter(match[1].strip(), match[2]) if match else Parameter(declaration, ""))
    return tuple(parameters)


def find_prototypes(text: str, convention: str, prefix: str) -> dict[str, Prototype]:
    pattern = rf"(\w+)([\s*]*){convention}\s+({prefix}\w+)\s*\(((?:[^()]|\([^()]*\))*)\)\s*;"
    return {
        name: Prototype(name, returns + stars.strip(), parse_parameters(parameters))
        for returns, stars, name, parameters in re.findall(pattern, text)
    }


def add_renamed(prototypes: dict[str, Prototype], text: str) -> None:
    """Add the exported names that macros such as `#define f __CUDA_API_PTSZ(f_v2)` stand for."""
    for name, suffix, target in re.findall(r"#\s*define\s+(\w+)[ \t]+(?:\w+_API_(PT[SD][SZ])\()?(cu\w+)", text):
        if name in prototypes:
            for exported in [target, *([f"{target}_{suffix.lower()}"] if suffix else [])]:
                prototypes.setdefault(exported, replace(prototypes[name], name=exported))


def driver_prototypes(include: Path, compiler: str) -> dict[str, Prototype]:
    """Every ABI that cuda.h declares, under its exported name."""
    command = [*shlex.split(compiler), "-E", "-P", "-D__CUDA_API_VERSION_INTERNAL", "-xc", str(include / "cuda.h")]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return find_prototypes(text, "", "cu[A-Z]")


def interop_prototypes(include: Path) -> dict[str, Prototype]:
    """Driver entry points whose headers cannot be compiled without OpenGL, EGL or VDPAU."""
    text = "\n".join(read_header(include / header) for header in INTEROP_DRIVER_HEADERS)
    prototypes = find_prototypes(text, "CUDAAPI", "cu[A-Z]")
    add_renamed(prototypes, text)
    return {name: prototype for name, prototype in prototypes.items() if "WGL" not in name}


def runtime_prototypes(include: Path) -> dict[str, Prototype]:
    text = "\n".join(read_header(include / header) for header in RUNTIME_HEADERS)
    prototypes = find_prototypes(text, "CUDARTAPI", "(?:__)?cuda[A-Z]")
    add_renamed(prototypes, text)
    return {name: prototype for name, prototype in prototypes.items() if "WGL" not in name}


def exports(library: Path) -> list[str]:
    listing = subprocess.run(["nm", "-D", "--defined-only", library], capture_output=True, text=True).stdout
    return re.findall(r" T (cu[A-Z]\w+|(?:__)?cuda[A-Z]\w+)", listing)


def error_names(header: Path, prefix: str) -> dict[int, str]:
    found = re.findall(rf"\b({prefix}\w+)\s*=\s*(\d+)", read_header(header))
    return {int(code): name for name, code in reversed(found)}


def toolkit_major(include: Path) -> int:
    match = re.search(r"#define CUDA_VERSION (\d+)", read_header(include / "cuda.h"))
    if not match:
        raise SystemExit(f"{include}/cuda.h is missing or gives no CUDA_VERSION")
    return int(match[1]) // 1000
