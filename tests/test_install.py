"""What `meson install` gives, and the .deb. Nothing here is installed into this machine's own system."""
# flake8: noqa: F811

import json
import os
import pty
import re
import select
import shlex
import subprocess

import pytest
from harness import ROOT, report, run
from installed import BUILD, demo, only, output, staged  # noqa: F401


@pytest.fixture(scope="module")
def options():
    """Each command's long options."""
    commands = re.findall(r"(?m)^  (\w+) ", run("--help").stdout)
    assert {"report", "record"} < set(commands)
    return {name: set(re.findall(r"(?m)^  (?:-\w,|   ) (--[\w-]+)", run(name, "--help").stdout)) for name in commands}


def test_the_installed_program_finds_the_installed_layer(staged):
    manifest = only(staged, "VkLayer_fenceline.json")
    assert str(manifest) in run("record", "--list", "--no-kernel", "--no-counters",
                                binary=only(staged, "bin/fenceline")).stdout
    library = json.loads(manifest.read_text())["layer"]["library_path"]
    assert (staged / library.lstrip("/")).is_file()


def test_trace_processor_shell_is_a_link_that_stays_off_the_path(staged):
    link, program = only(staged, "trace_processor_shell"), only(staged, "bin/fenceline")
    assert link.resolve() == program
    assert list(program.parent.iterdir()) == [program]


def test_the_man_page_is_sound_and_has_every_option(staged, options):
    done = run("-man", "-ww", "-Tascii", "-P-cbou", only(staged, "man1/fenceline.1"), binary="groff")
    assert done.stderr == ""
    commands, common = done.stdout.split("\nCOMMANDS\n")[1].split("\nOPTIONS\n")
    sections = dict(re.findall(r"(?ms)^   (\w+)\n(.*?)(?=^   \w|\Z)", commands))
    assert list(sections) == list(options)
    for name, text in sections.items():
        assert set(re.findall(r"(?m)^       (?:-\w, )?(--[\w-]+)", text + common * (name != "record"))) == options[name]


def complete_in_bash(staged, line, folder):
    words = line.split(" ")
    return output("bash", "-c", f"""source {only(staged, "completions/fenceline")}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _fenceline fenceline {shlex.join([words[-1], words[-2]])}; echo "${{COMPREPLY[@]}}" """, cwd=folder).split()


def complete_in_fish(staged, line, folder):
    script = f"source {only(staged, 'fenceline.fish')}; complete -C '{line}'"
    lines = output("fish", "--no-config", "-c", script, cwd=folder, env=os.environ | {"HOME": str(folder.parent)})
    return [line.split("\t")[0] for line in lines.splitlines()]


def complete_in_zsh(staged, line, folder):
    """Zsh completes only at a terminal. The key inserts every match, and prints the line."""
    (folder.parent / ".zshrc").write_text(f"""
        fpath=({only(staged, "_fenceline").parent} $fpath); autoload compinit; compinit -u -d {folder.parent}/dump
        zstyle ':completion:*' completer _complete; zstyle ':completion:*' verbose no
        all() {{ _main_complete; compstate[insert]=all; compstate[list]= }}; zle -C all complete-word all
        show() {{ LBUFFER={shlex.quote(line)}; zle all; print -r -- "<<$BUFFER>>"; exit }}; zle -N zle-line-init show""")
    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder.parent), "TERM": "xterm"}
    with subprocess.Popen(["zsh", "-d", "-i"], stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder, env=environment,
                          start_new_session=True) as shell:
        text = b""
        while b">>" not in text and select.select([ours], [], [], 60)[0]:
            text += os.read(ours, 4096)
        shell.kill()
    os.close(ours)
    os.close(theirs)
    return [word.rstrip("=") for word in re.search("<<(.*)>>", text.decode())[1].split()[line.count(" "):]]


@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_fish, complete_in_zsh])
def test_completions_offer_commands_options_choices_and_files(staged, options, tmp_path, complete):
    folder = tmp_path / "work"
    folder.mkdir()
    (folder / "game.dat").touch()

    def offered(line):
        return set(complete(staged, "fenceline " + line, folder))

    assert offered("") - {"game.dat"} == set(options)
    for name in options:
        assert offered(f"{name} --") == options[name]
    assert offered("game.dat --") == options["report"]
    assert offered("query game.dat --format ") == {"table", "csv", "json"}
    assert offered("export game.dat --format ") == {"perfetto", "json", "sqlite"}
    assert offered("ga") == offered("why ga") == offered("export -o ga") == {"game.dat"}
    assert "game.dat" not in offered("why --process ga")


def test_every_format_that_is_offered_is_taken(staged, options, demo, tmp_path):
    needs = {"diff": [demo], "query": ["-Q", "SELECT 1"], "export": ["-o", tmp_path / "out"]}
    for name in (name for name in options if "--format" in options[name]):
        choices = complete_in_bash(staged, f"fenceline {name} --format ", tmp_path)
        assert len(choices) >= 2
        for choice in choices:
            run(name, demo, "--format", choice, *needs.get(name, []), status=1 if choice == "trace.pl" else 0,
                binary=BUILD / "fenceline")


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    return output(ROOT / "packaging/make_deb.sh", BUILD, tmp_path_factory.mktemp("dist")).strip()


@pytest.fixture(scope="module")
def root(deb, tmp_path_factory):
    """A folder that dpkg has installed the package in. The libraries that it depends on are this machine's."""
    folder = tmp_path_factory.mktemp("root")
    for name in ("info", "updates"):
        (folder / "var/lib/dpkg" / name).mkdir(parents=True)
    output("dpkg", f"--root={folder}", f"--log={folder}/log", "--force-not-root,depends,bad-path", "--path-include=*",
           "--install", deb)
    return folder


def test_the_deb_installs_whole_and_reports(root, demo):
    assert "Status: install ok installed" in output("dpkg", f"--root={root}", "--status", "fenceline")
    assert output("dpkg", f"--root={root}", "--verify", "fenceline") == ""
    for name in ("fenceline.1.gz", "fenceline.h", "fenceline.pc", "libfenceline.so", "libVkLayer_fenceline.so"):
        assert only(root, name).is_file()
    assert only(root, "copyright").read_text() == (ROOT / "LICENSE").read_text()
    assert report(demo, binary=only(root, "bin/fenceline"), cwd=root) == report(demo)


def test_the_installed_deb_reports_on_a_real_trace(root, shared):
    trace = shared / "traces/amdgpu-gpuvis.zip"
    text = run(trace, binary=only(root, "bin/fenceline"), cwd=root).stdout
    assert "gfx" in text
    assert text == run(trace).stdout


def test_the_deb_is_stripped_and_depends_on_the_package_of_every_library_that_it_needs(root, deb):
    depends = {entry.split()[0] for entry in output("dpkg-deb", "--field", deb, "Depends").split(",")}
    needed = set()
    for path in (only(root, "bin/fenceline"), only(root, "libfenceline.so.0"), only(root, "libVkLayer_fenceline.so")):
        headers = output("readelf", "--dynamic", "--sections", path)
        assert not re.search(r"\.symtab|\.debug_|RUNPATH|RPATH", headers)
        needed |= set(re.findall(r"NEEDED.*\[(.*)\]", headers))
    for library in needed:
        assert depends & set(re.findall(r"(?m)^([^:]+):", output("dpkg-query", "--search", f"*/{library}"))), library
