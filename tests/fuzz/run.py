"""Records samples from the test programs, and runs the libFuzzer targets on them."""

import argparse
import random
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PROJECT, Bench, find_python
from spools import leave_spool, record_spools

CHOICE_BYTES, EDIT_BYTES, MOST_EDITS = 2, 16, 24  # See fuzz.h.
BRIEF_RUNS = {"spool": 300, "trace": 1000, "gate": 1000, "code": 3000}

# Variables, a program, and its scenarios. A comma separates the arguments of one.
SAMPLES = [
    ({}, "decoding", "contexts_and_streams allocations copies launches captured_graph built_graph ranges"),
    ({}, "misuse", "foreign_stream bad_launches destroyed_stream bad_frees leaks fault_in_graph"),
    ({}, "ordering", "overlapping_columns value_awaited_first child_without_edge updated_too_late memory_nodes"),
    ({}, "ordering", "suballocation_reused_early ignored_in_part work_escapes_capture host_function_signals"),
    ({}, "ordering", "per_thread_of_two_threads batch_of_dependent_copies green_record_covers_no_other"),
    ({}, "waste", "needless_wait default_stream stalling_free pageable_batches staged_copies small_kernels_in_line"),
    ({}, "peers", "pools_and_mappings in_structure_and_graph"),
    ({}, "setups", "thread_on_device_zero newer_ptx"),
    ({"CUAUDIT_ALL_CALLS": 1}, "chevrons-O2-shared", "unchecked"),
    ({"CUAUDIT_EXACT": 1}, "exact", "graph_overlap false_suspect fault"),
    ({"CUAUDIT_HOST_RACES": 1}, "host_races", "read_during_download row_of_pitched_copy"),
    ({"CUAUDIT_PROFILER_RANGE": 1}, "server", "steps=5,wait_for_flag,start,raise_flag,steps=13,race,stop,_exit"),
    ({"CUAUDIT_MAX_SIZE": "200K"}, "server", "steps=39,race"),
    ({"CUAUDIT_LABEL": "Suite.Case"}, "pipeline", "race,race_with_kernel,overrun"),
]
PYTHON_SAMPLE = "import ctypes\ndef start(): ctypes.CDLL('libcuda.so.1').cuInit(1)\nstart()\n"


def sample_runs(bench):
    launches = [
        "0 fill_wide_columns 2 32 a 0 48 100",
        "1 copy_lists 2 32 a b c d",
        "0 weigh 1 32 a",
        "1 upload weights",
    ]
    cubin = bench.build / "tests/cubins/witnesses-90a.cubin"
    runs = {"launcher": ({}, [bench.programs / "launcher", cubin, *launches])}
    runs |= {"python": ({}, [find_python("3.12")[0], "-c", PYTHON_SAMPLE])}
    for settings, program, scenarios in SAMPLES:
        for scenario in scenarios.split():
            name = program if program == "pipeline" else f"{program}-{scenario.split(',')[0]}"
            runs[name] = (settings, [bench.programs / program, *scenario.split(",")])
    return runs


def record_samples(bench, samples):
    """Leaves NAME.spool and NAME.db for each, and what the gate reads."""
    samples.mkdir()
    for name, spool in record_spools(bench, sample_runs(bench)).items():
        (samples / f"{name}.spool").write_bytes(spool)
        leave_spool(samples / f"{name}.db", spool)
        bench.cuaudit("stats", samples / f"{name}.db")
    for image in [*bench.programs.glob("image_kernels*bin"), *bench.build.glob("tests/cubins/*.cubin")]:
        shutil.copy(image, samples / f"{image.name}.image")
    probed = shutil.copy(samples / "waste-pageable_batches.db", samples / "probed.db")
    bench.cuaudit("probe", "--quick", "-o", probed, env={"STANDIN_FREE_MIB": 5, "STANDIN_SLEEP": 0})
    bench.record("process", "children", name=samples / "children.db")
    for scenario in ("kernels_get_shorter", "loops_share_lines", "too_few_steps_in_a_spell"):
        settings = {"CUAUDIT_SPELL": "100ms", "STANDIN_VIRTUAL_CLOCK": 1}
        bench.record("spells", scenario, flags=["--light"], env=settings, name=samples / f"spells-{scenario}.db")
    bench.cuaudit("report", samples / "pipeline.db", "--format", "json", "-o", samples / "baseline.json", status=1)
    [example] = re.findall(r"## Suppressions\s+```\n(.*?)```", (PROJECT / "docs/ci.md").read_text(), re.DOTALL)
    (samples / "manual.supp").write_text(example)
    (samples / "matching.supp").write_text("* file:pipeline.c caller:race_* kernel:fil? test:Suite.*\n", "utf-16")


def spliced(text, chance):
    for _ in range(chance.randrange(4)):
        at, source = chance.randrange(len(text) + 1), chance.randrange(len(text) + 1)
        piece = chance.choice([chance.randbytes(1), text[source : source + chance.randrange(20)]])
        text = text[:at] + piece + text[at + chance.randrange(4) :]
    return text


def first_inputs(target, samples):
    chance = random.Random(1)
    texts = [(samples / name).read_bytes() for name in ("baseline.json", "manual.supp", "matching.supp")]
    for _ in range(BRIEF_RUNS[target]):
        if target == "gate":
            yield spliced(chance.choice(texts), chance)
        else:
            yield chance.randbytes(CHOICE_BYTES + EDIT_BYTES * chance.randint(1, MOST_EDITS))


def fuzz(build, folder, target, seconds):
    """Returns whether the target found nothing. Targets run side by side, so each writes in a folder of its own."""
    folder /= target
    corpus = folder / "corpus"
    corpus.mkdir(parents=True)
    (folder / "samples").symlink_to("../samples")
    for number, data in enumerate(first_inputs(target, folder / "samples")):
        (corpus / str(number)).write_bytes(data)
    # Recorded times and addresses steer libFuzzer differently on each run, so a brief run stops at the seeded inputs.
    extent = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=0"]
    limits = ["-timeout=20", "-malloc_limit_mb=256", "-close_fd_mask=3"]
    command = [build / "fuzz" / f"fuzz_{target}", *extent, *limits, corpus]
    done = subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, text=True, errors="replace")
    lines = done.stderr.splitlines()
    print(f"fuzz: {target}:", "\n".join(lines[-100:] if done.returncode else lines[-1:]), flush=True)
    return not done.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("seconds", type=int, help="for each target; 0 for only the seeded inputs")
    parser.add_argument("targets", nargs="*", default=list(BRIEF_RUNS))
    options = parser.parse_args()
    build, folder = options.build.resolve(), Path(tempfile.mkdtemp(prefix="cuaudit-fuzz-"))
    record_samples(Bench(build, False, folder), folder / "samples")
    with ThreadPoolExecutor() as pool:
        passed = list(pool.map(lambda target: fuzz(build, folder, target, options.seconds), options.targets))
    if not all(passed):
        sys.exit(f"fuzz: to see it again: cd {folder}/TARGET && FUZZ_EXPLAIN=1 {build}/fuzz/fuzz_TARGET INPUT")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
