"""A seeded part of `./dev bench cuts`, on traces of our own."""

import random

import pytest
from cuts import find_faults, find_records, load
from harness import BINARY
from writers import workload
from writers.samples import samples


@pytest.mark.parametrize("name", ["text", "dat", "dat-zstd", "proto", "packets", "json"])
def test_a_cut_trace_keeps_its_whole_records_and_a_changed_one_does_no_harm(tmp_path, name):
    data = samples()[name]
    assert len(find_records(data)[2]) >= 90
    assert list(find_faults(BINARY, tmp_path / "trace", data, random.Random(name), cuts=12, changes=9)) == []


@pytest.mark.parametrize("name", ["text", "dat", "proto", "json", "zip", "html"])
@pytest.mark.parametrize("fault, words", [("truncate -s -$(($(stat -c %s $2) / 3)) $2", "at least"),
                                          ("kill -SEGV $$", "status -11")])
def test_the_check_notices_a_program_that_drops_records_or_crashes(tmp_path, name, fault, words):
    faulty = tmp_path / "faulty"
    faulty.write_text(f'#!/bin/sh\n{fault}\nexec {BINARY} "$@"\n')
    faulty.chmod(0o755)
    assert any(words in line for line in find_faults(faulty, tmp_path / "trace", samples()[name], random.Random(name),
                                                     cuts=4, changes=0))


@pytest.mark.parametrize("name", ["zip", "tar", "html", "zstd"])
def test_a_cut_or_changed_wrapping_does_no_harm(tmp_path, name):
    assert list(find_faults(BINARY, tmp_path / "trace", samples()[name], random.Random(name), cuts=6, changes=12)) == []


@pytest.mark.parametrize("form", workload.KERNEL_FORMS)
def test_the_count_here_agrees_on_a_whole_trace(tmp_path, form):
    data = b"".join(workload.FORMS[form](1))
    assert len(find_records(data)[2]) == len(workload.one_second()) == load(BINARY, tmp_path / "t", data)[0]["kernel"]
