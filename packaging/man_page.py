"""Write cuaudit(1)."""

import re

from tool_help import Command, Option, Tool

ENDING = """\
.SH FILES
These lie under the folder that holds
.IR bin/cuaudit .
.TP
.I lib/libcuaudit.so
The library that records. Name it in
.B LD_PRELOAD
to record without
.BR "cuaudit run" .
.TP
.I include/cuaudit.h
Annotations for a program's own memory pools and synchronization.
.TP
.I share/doc/cuaudit
The whole manual, and the licence.
.I docs/recording.md
lists the environment variables.
.SH SEE ALSO
.BR sqlite3 (1),
.BR ld.so (8)
"""


def escape(text: str) -> str:
    text = text.replace("\\", "\\e").replace("-", "\\-")
    return re.sub(r"`(.*?)`", r"\\fB\1\\fR", "\\&" + text if text.startswith((".", "'")) else text)


def option_entry(option: Option) -> list[str]:
    names = ", ".join(f"\\fB{escape(name)}\\fR" for name in option.names)
    entry = [".TP", f"{names} \\fI{escape(option.value)}\\fR" if option.value else names]
    for number, line in enumerate(option.lines):
        starts_list_item = number > 0 and re.match(r"[\w-]+: ", line)
        entry += [".br", escape(line)] if starts_list_item else [escape(line)]
    return entry


def command_section(command: Command) -> list[str]:
    lines = [f".SS {command.name}", f"\\fB{escape(command.usage)}\\fR"]
    for paragraph in command.paragraphs:
        lines += [".PP", escape(paragraph)]
    for option in command.options:
        lines += option_entry(option)
    return lines + ([".PP", f"Exit status: {escape(command.exit_status)}."] if command.exit_status else [])


def man_page(tool: Tool, date: str) -> str:
    lines = [f'.TH CUAUDIT 1 {date} "cuaudit {tool.version}" "User Commands"', ".nh", ".ad l"]
    lines += [".SH NAME", "cuaudit \\- find the bugs and lost time of a CUDA program"]
    lines += [".SH SYNOPSIS", f"\\fB{escape(tool.main.usage)}\\fR", ".SH DESCRIPTION"]
    lines += map(escape, tool.main.paragraphs)
    for command in tool.commands:
        lines += [".TP", f".B {command.name}", escape(command.summary)]
    lines += [".SH OPTIONS", *(line for option in tool.main.options for line in option_entry(option))]
    lines += [".SH COMMANDS", *(line for command in tool.commands for line in command_section(command))]
    lines.append(".SH RULES")
    for rule, finds in tool.rules.items():
        lines += [".TP", f".B {escape(rule)}", escape(finds)]
    lines += [".SH EXIT STATUS", f"{escape(tool.main.exit_status)}."]
    return "\n".join(lines) + "\n" + ENDING
