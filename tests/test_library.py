"""The shared library's promises, from its symbols, and the example against an installed copy."""

import json
import os
import re

import pytest
from harness import ROOT, query, run
from installed import BUILD, demo, only, output, staged  # noqa: F401

LIBRARY = BUILD / "libfenceline.so.0"


def symbols(*options):
    return {line.split()[-1].split("@")[0] for line in output("nm", "-D", *options, LIBRARY).splitlines()}


def test_it_exports_the_functions_of_the_header_and_nothing_else():
    header = re.sub(r"(?s)/\*.*?\*/", "", (ROOT / "include/fenceline.h").read_text())
    assert symbols("--defined-only") - {"FENCELINE_0"} == set(re.findall(r"\b(fenceline_\w+)\(", header))


def test_its_name_has_a_version():
    assert re.search(r"SONAME +libfenceline\.so\.0\n", output("objdump", "-p", LIBRARY))


def test_it_imports_nothing_that_prints_exits_or_keeps_state_for_the_whole_process():
    forbidden = set("""stdin stdout stderr printf vprintf __printf_chk puts putchar perror dprintf syslog err errx warn
        warnx error exit quick_exit abort atexit __cxa_atexit setlocale chdir umask rand srand random srandom strtok
        localtime gmtime getpwuid getpwnam getopt getopt_long sqlite3_config sqlite3_auto_extension
        sqlite3_hard_heap_limit64 sqlite3_soft_heap_limit64""".split())
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    if any(option["name"] == "b_ndebug" and option["value"] == "true" for option in options):
        forbidden.add("__assert_fail")
    imported = symbols("--undefined-only")
    assert "pthread_create" in imported
    assert imported & forbidden == set()


def test_only_the_child_of_a_recording_exits_or_changes_its_signals_and_environment():
    calls = re.compile(r"\b(_exit|signal|sigaction|setenv|unsetenv|putenv|setrlimit|setuid)\(")
    source = ROOT / "src"
    callers = {str(path.relative_to(source)) for path in source.rglob("*.c") if calls.search(path.read_text())}
    assert {path for path in callers if not path.startswith(("cli/", "layer/"))} == {"record/child.c", "record/user.c"}


def test_its_only_variable_is_each_threads_own_error_guard():
    writable = re.findall(r"(?m) \.t?(?:data|bss)\t\w+ +(?:\.hidden )?([A-Za-z]\w*)", output("objdump", "-t", LIBRARY))
    assert set(writable) - {"completed"} == {"innermost"}  # The other, and those that begin with _, are the compiler's.


@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-std=c++11", "-x", "c++"]], ids=["C", "C++"])
def test_the_example_builds_against_an_installed_copy_and_runs(staged, demo, tmp_path, compiler):  # noqa: F811
    folder = only(staged, "fenceline.pc").parent
    flags = output("pkg-config", "--cflags", "--libs", "fenceline", env=os.environ | {
        "PKG_CONFIG_LIBDIR": str(folder), "PKG_CONFIG_SYSROOT_DIR": str(staged),
        "PKG_CONFIG_ALLOW_SYSTEM_CFLAGS": "1", "PKG_CONFIG_ALLOW_SYSTEM_LIBS": "1"}).split()
    program = tmp_path / "busiest"
    output(*compiler, "-Wall", "-Wextra", "-Wpedantic", "-Werror", only(staged, "busiest.c"), "-o", program, *flags)
    environment = {"LD_LIBRARY_PATH": str(folder.parent)}
    done = run(demo, binary=program, env=environment)
    busiest, report = done.stdout.split("\n\n", 1)
    [(jobs, ns)] = query(demo, "SELECT count(*), sum(dur) FROM gpu_job JOIN process USING (upid) "
                               "WHERE process.name = 'game' AND dur > 0")
    assert busiest.splitlines()[0] == f"game: {jobs} jobs, {ns / 1e6:.3f} ms"
    assert (report, done.stderr) == (run(demo).stdout, "")

    failed = run("nowhere", binary=program, env=environment, status=1, cwd=tmp_path)
    assert (failed.stdout, failed.stderr) == ("", "nowhere: No such file or directory\n")
