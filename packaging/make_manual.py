"""Writes the man page and the shells' completions from the program's own help: make_manual.py PROGRAM FOLDER."""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

OPTION = re.compile(r"  (?:-(\w),|   ) --([\w-]+) (\S*) +(.+)")

# An option that takes one of a few words names them in its help.
CHOICE_VALUES = ("FORMAT", "TOOL")
CHOICE_WORDS = ("text", "table", "csv", "json", "sqlite", "perfetto", "trace.pl", "trace-cmd")


@dataclass(frozen=True)
class Option:
    letter: str
    name: str
    value: str
    help: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}"] * bool(self.letter) + [f"--{self.name}"]

    @property
    def choices(self) -> list[str]:
        words = re.findall(r"[\w.-]+", self.help)
        return [word for word in CHOICE_WORDS if word in words and self.value in CHOICE_VALUES]

    @property
    def takes_file(self) -> bool:
        return self.value in ("FILE", "OUT")

    @property
    def takes_folder(self) -> bool:
        return self.value == "DIR"


@dataclass
class Command:
    name: str
    summary: str
    usage: str
    options: list[Option]

    @property
    def runs_program(self) -> bool:
        return "[-- " in self.usage


def ask(program: str, *arguments: str) -> str:
    return subprocess.run([program, *arguments], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def read_option(line: str) -> Option:
    match = OPTION.fullmatch(line)
    if not match:
        sys.exit(f"make_manual.py: cannot read this line of the help: {line}")
    return Option(*match.groups(""))


def read_commands(program: str) -> list[Command]:
    """The default command comes first."""
    commands = []
    for name, summary in re.findall(r"(?m)^  (\w+) +(.+)", ask(program, "--help")):
        usage, *lines = ask(program, name, "--help").splitlines()
        options = [read_option(line) for line in lines if line.lstrip().startswith("-")]
        commands.append(Command(name, summary, usage.split(f" {name} ", 1)[1], options))
    return commands


def roff(text: str) -> str:
    return text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def roff_option(option: Option) -> str:
    spellings = ", ".join(rf"\fB{roff(spelling)}\fR" for spelling in option.spellings)
    value = rf" \fI{roff(option.value)}\fR" if option.value else ""
    return f".TP\n{spellings}{value}\n\\&{roff(option.help)}"


def man_page(commands: list[Command], version: str) -> str:
    readers = [command for command in commands if not command.runs_program]
    common = [option for option in readers[0].options if all(option in command.options for command in readers)]
    sections = []
    for command in commands:
        sections += [f".SS {command.name}", f"{roff(command.summary[0].upper() + command.summary[1:])}."]
        sections += [roff_option(option) for option in command.options if command.runs_program or option not in common]
    parts = {"VERSION": version,
             "SYNOPSIS": "\n.br\n".join(f".B fenceline {command.name}\n{roff(command.usage)}" for command in commands),
             "COMMANDS": "\n".join(sections),
             "COMMON_OPTIONS": "\n".join(map(roff_option, common))}
    return re.sub(r"@([A-Z_]+)@", lambda match: parts[match[1]], Path(__file__).with_name("fenceline.1.in").read_text())


def bash(commands: list[Command]) -> str:
    def offer(option: Option) -> str:
        if option.takes_file or option.takes_folder:
            return "files=-d" if option.takes_folder else "files=-f"
        return f"words='{' '.join(option.choices)}'"

    lines = []
    for command in commands:
        lines += [f"    {'|'.join(f'{command.name}:{spelling}' for spelling in option.spellings)}) {offer(option)} ;;"
                  for option in command.options if option.value]
        longs = " ".join(f"--{option.name}" for option in command.options)
        lines.append(f"    {command.name}:*) [[ $current == -* ]] && words='{longs}' || files=-f ;;")
    cases, names = "\n".join(lines), [command.name for command in commands]
    return f"""\
# Completion of fenceline for bash.
_fenceline() {{
    local current=$2 previous=$3 command={names[0]} words= files=
    # Bash splits --name=value at the sign.
    [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
    case ${{COMP_WORDS[1]}} in {'|'.join(names)}) ((COMP_CWORD > 1)) && command=${{COMP_WORDS[1]}} ;; esac
    case $command:$previous in
{cases}
    esac
    [[ $COMP_CWORD == 1 && $current != -* ]] && words='{' '.join(names)}'
    if [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *" -- "* ]]; then
        words= files=-f
        [[ $previous == -- && $current != */* ]] && files=-c
    fi
    mapfile -t COMPREPLY < <(compgen $files -W "$words" -- "$current")
}}
complete -o filenames -F _fenceline fenceline
"""


def zsh_specs(command: Command) -> list[str]:
    specs = []
    for option in command.options:
        action = ("_files" if option.takes_file else "_files -/" if option.takes_folder else
                  f"({' '.join(option.choices)})" if option.choices else " ")
        described = "[" + re.sub(r"[][\\]", r"\\\g<0>", option.help) + "]"
        value = f":{option.value.replace(':', ' ')}:{action}" if option.value else ""
        for spelling in option.spellings:
            joiner = "" if not option.value else "=" if spelling.startswith("--") else "+"
            specs.append(f"*{spelling}{joiner}{described}{value}")
    return specs + ["(-)*:::program:_normal" if command.runs_program else "*:trace:_files"]


def zsh(commands: list[Command]) -> str:
    described = "\n    ".join(shlex.quote(f"{command.name}:{command.summary}") for command in commands)
    cases = "\n".join(f"{command.name})\n    _arguments -S " +
                      " \\\n        ".join(map(shlex.quote, zsh_specs(command))) + " ;;" for command in commands)
    return f"""\
#compdef fenceline
local command={commands[0].name}
local -a known=(
    {described}
)
if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
    _alternative 'commands:command:{{_describe command known}}' 'files:trace:_files'
    return
fi
case $words[2] in {'|'.join(command.name for command in commands)})
    command=$words[2]
    shift words
    ((CURRENT--)) ;;
esac
case $command in
{cases}
esac
"""


def fish(commands: list[Command]) -> str:
    def quote(text: str) -> str:
        return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"

    lines = [f"""\
# Completion of fenceline for fish.
function __fenceline_is
    set -l word (commandline -opc)[2]
    contains -- "$word" {' '.join(command.name for command in commands)}; or set word {commands[0].name}
    test $word = $argv[1]
end"""]
    for command in commands:
        lines.append(f"complete -c fenceline -n __fish_is_first_arg -a {command.name} -d {quote(command.summary)}")
        for option in command.options:
            value = (" -r" if option.takes_file else " -xa '(__fish_complete_directories)'" if option.takes_folder else
                     f" -xa '{' '.join(option.choices)}'" if option.value else "")
            letter = f" -s {option.letter}" if option.letter else ""
            lines.append(f"complete -c fenceline -n '__fenceline_is {command.name}'{letter} -l {option.name}{value}"
                         f" -d {quote(option.help)}")
    return "\n".join(lines) + "\n"


def main(program: str, folder: str) -> None:
    commands = read_commands(program)
    files = {"fenceline.1": man_page(commands, ask(program, "--version").split()[1]),
             "fenceline": bash(commands), "_fenceline": zsh(commands), "fenceline.fish": fish(commands)}
    for name, text in files.items():
        Path(folder, name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).absolute()), sys.argv[2])
