"""Read cuaudit's commands, options and rules from what the built tool prints."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

OPTION_LINE = re.compile(r" {2,6}(?:(-\w), )?(--[\w-]+)(?: ([A-Z][A-Z=:_.,-]*)(?= |$))?(?: +(.*))?")


@dataclass
class Option:
    letter: str
    name: str
    value: str
    lines: list[str]

    @property
    def names(self) -> list[str]:
        return [name for name in (self.letter, self.name) if name]

    @property
    def text(self) -> str:
        return " ".join(self.lines)


@dataclass
class Command:
    name: str
    summary: str
    usage: str = ""
    paragraphs: list[str] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    exit_status: str = ""
    formats: list[str] = field(default_factory=list)


@dataclass
class Tool:
    version: str
    main: Command
    commands: list[Command]
    rules: dict[str, str]


def run(tool: Path, *arguments: str, status: int = 0) -> str:
    try:
        done = subprocess.run([tool.absolute(), *arguments], capture_output=True, text=True)
    except OSError as error:
        raise SystemExit(f"cannot run {tool} for its help: {error.strerror}") from None
    if done.returncode != status:
        raise SystemExit(f"{tool} {' '.join(arguments)} exited with {done.returncode}: {done.stderr.strip()}")
    return done.stderr if status else done.stdout


def choices_in(text: str) -> list[str]:
    """The words of the last list like `a, b (the default) or c`."""
    lists = re.findall(r"(?:[a-z][\w-]*, )*[a-z][\w-]* or [a-z][\w-]*", re.sub(r" \(.*?\)", "", text))
    return re.split(", | or ", lists[-1]) if lists else []


def parse_options(lines: list[str]) -> list[Option]:
    options: list[Option] = []
    for line in lines:
        if match := OPTION_LINE.fullmatch(line):
            options.append(Option(match[1] or "", match[2], match[3] or "", [match[4]] if match[4] else []))
        elif options and line.startswith(" " * 8):
            options[-1].lines.append(line.strip())
        else:
            raise SystemExit(f"this line of the help is neither an option nor the rest of one: {line!r}")
    return options


def parse_help(name: str, summary: str, text: str) -> Command:
    command = Command(name, summary)
    for block in text.strip().split("\n\n"):
        lines = block.splitlines()
        if block.startswith("usage: "):
            command.usage = " ".join(block.split()[1:])
        elif block.startswith("exit status: "):
            command.exit_status = " ".join(block.split()[2:])
        elif any(OPTION_LINE.fullmatch(line) for line in lines):
            command.options += parse_options(lines if block.startswith(" ") else lines[1:])
        elif not block.startswith("commands:"):
            command.paragraphs.append(" ".join(block.split()))
    if not command.usage:
        raise SystemExit(f"the help of {name} has no usage line")
    # A small command shows its option only there, as in [--format text|markdown].
    for option, words in re.findall(r"\[(--[\w-]+) (\w+(?:\|\w+)+)\]", command.usage):
        *others, last = words.split("|")
        command.options.append(Option("", option, option[2:].upper(), [f"{', '.join(others)} or {last}"]))
    return command


def read_tool(tool: Path) -> Tool:
    text = run(tool, "--help")
    commands = []
    for name, summary in re.findall(r"^  ([a-z][\w-]*) +(.*)", text, re.MULTILINE):
        command = parse_help(name, summary, run(tool, name, "--help"))
        if any(option.name == "--format" for option in command.options):
            # The refusal lists the very names that the command accepts.
            command.formats = choices_in(run(tool, name, "--format", "?", status=2))
        commands.append(command)
    rules = re.findall(r"^([a-z][\w-]*) +(.*(?:\n +.*)*)", run(tool, "explain"), re.MULTILINE)
    return Tool(
        version=run(tool, "--version").split()[-1],
        main=parse_help("cuaudit", "", text),
        commands=commands,
        rules={rule: " ".join(finds.split()) for rule, finds in rules},
    )
