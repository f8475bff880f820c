"""Write the completions for bash and zsh: the tool's own words, added to the code in completion.bash and .zsh."""

import re
import shlex
from pathlib import Path

from tool_help import Command, Option, Tool, choices_in

HERE = Path(__file__).parent
# What can stand somewhere is a list of words, or one of these.
FILES, FOLDERS, PROGRAMS, ANYTHING = "@files", "@folders", "@programs", "@anything"


def candidates(tool: Tool, command: Command, placeholder: str, text: str) -> str:
    """What can stand for a placeholder of the help. `text` describes its option."""
    if placeholder == "FORMAT":
        [report] = [other for other in tool.commands if other.name == "report"]
        return " ".join(command.formats or report.formats)  # A command without --format writes report's.
    if placeholder == "RULE":
        return " ".join(tool.rules)
    if placeholder in ("LEVEL", "METRIC"):
        return " ".join(choices_in(text)) or ANYTHING
    paths = {"FILE": FILES, "TRACE": FILES, "OLD": FILES, "DIR": FOLDERS, "PROGRAM": PROGRAMS}
    return paths.get(placeholder, ANYTHING)


def value_parts(tool: Tool, command: Command, option: Option) -> list[str]:
    """The candidates for an option's value: none, one list, or one for each side of an equals sign."""
    return [candidates(tool, command, part, option.text) for part in option.value.split("=", 1) if part]


def operands(tool: Tool, command: Command) -> str:
    match = re.search(r"\b(?!OPTION)[A-Z]+\b", command.usage)
    return candidates(tool, command, match[0], "") if match else ANYTHING


def bash_completion(tool: Tool) -> str:
    table = {
        "operands": " ".join(command.name for command in tool.commands),
        "options": " ".join(option.name for option in tool.main.options),
    }
    for command in tool.commands:
        table[f"{command.name} operands"] = operands(tool, command)
        table[f"{command.name} options"] = " ".join([*(option.name for option in command.options), "--help"])
        for option in command.options:
            for suffix, words in zip(("", "="), value_parts(tool, command, option), strict=False):
                table |= {f"{command.name} {name}{suffix}": words for name in option.names}
    rows = "".join(f"    [{shlex.quote(key)}]={shlex.quote(words)}\n" for key, words in table.items())
    return f"{(HERE / 'completion.bash').read_text()}\ndeclare -gA _cuaudit_table=(\n{rows})\n"


def zsh_action(parts: list[str]) -> str:
    return " _cuaudit_offer " + " ".join(f'"{part}"' for part in parts)


def zsh_option(option: Option, parts: list[str]) -> list[str]:
    text = re.sub(r"([][\\])", r"\\\1", option.text)
    value = f":{option.value.replace(':', ' ')}:{zsh_action(parts)}" if parts else ""
    joiners = {option.letter: "+", option.name: "="} if parts else {}
    return [f"*{name}{joiners.get(name, '')}[{text}]{value}" for name in option.names]


def zsh_completion(tool: Tool) -> str:
    def case(name: str, specifications: list[str]) -> str:
        lines = "".join(f" \\\n        {shlex.quote(specification)}" for specification in specifications)
        return f"    {name}) _arguments -S{lines} ;;\n"

    options = [specification for option in tool.main.options for specification in zsh_option(option, [])]
    cases = case("''", [*options, ":command:_cuaudit_commands"])
    for command in tool.commands:
        options = [s for option in command.options for s in zsh_option(option, value_parts(tool, command, option))]
        rest = operands(tool, command)
        last = "*::program: _normal" if rest == PROGRAMS else f"*:operand:{zsh_action([rest])}"
        cases += case(command.name, [*options, "--help[show this command's help]", last])
    summaries = "".join(f"        {shlex.quote(f'{command.name}:{command.summary}')}\n" for command in tool.commands)
    return (
        f"{(HERE / 'completion.zsh').read_text()}\n"
        f"_cuaudit_commands() {{\n    local -a listed=(\n{summaries}    )\n    _describe command listed\n}}\n\n"
        f"_cuaudit_arguments() {{\n    case $1 in\n{cases}    esac\n}}\n\n"
        '_cuaudit "$@"\n'
    )
