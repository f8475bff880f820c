"""A user's repository with programs/pipeline.c in it, to edit and build."""

import shutil
import subprocess

from harness import PROJECT, cuda_part, line_of

WAIT = "CHECK(cuStreamWaitEvent(consumer, ready, 0));"


class Checkout:
    def __init__(self, bench, name, source="src/pipeline.c"):
        self.bench, self.root = bench, bench.folder / name
        self.source, self.program = self.root / source, self.root / "pipeline"
        (self.root / ".git").mkdir(parents=True)
        self.source.parent.mkdir(parents=True)
        shutil.copy(PROJECT / "tests/programs/pipeline.c", self.source)

    def edit(self, old, new):
        text = self.source.read_text()
        assert old in text
        self.source.write_text(text.replace(old, new))

    def line(self, mark):
        return line_of(mark, self.source)

    def build(self, *flags):
        standin = self.bench.build / "tests/standin"
        folders = [PROJECT / "tests/programs", cuda_part("include"), cuda_part("cupti")]
        flags += ("-fsanitize=address,undefined",) if self.bench.sanitized else ()
        command = [
            "cc",
            "-g",
            *flags,
            *(f"-I{folder}" for folder in folders),
            self.source,
            f"-L{standin}",
            "-lcuda",
            "-ldl",
        ]
        subprocess.run([*command, "-o", self.program], check=True)
        return self

    def cuaudit(self, *arguments, **options):
        """Runs it with the checkout as its working folder."""
        return self.bench.execute("env", "-C", self.root, self.bench.tool, *arguments, **options)
