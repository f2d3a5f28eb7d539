"""The limits in docs/input.md, just below and just past each. A sanitizer cannot run under a cap on memory."""

import gzip
import json
import resource
import struct
import subprocess
import zipfile

import pytest
from harness import RELEASE, query, run
from writers import chrome, proto, track_event
from writers.dat import Dat
from writers.ftrace import marker, trace
from writers.samples import tarred, zipped, zstd

MIB = 1 << 20
TEXT = trace(marker(1, "I|100|first")).encode()
SLICES = "SELECT count(*) FROM slice"
TOO_MUCH = "more than 1000 times its size"


def capped(megabytes=500, seconds=20):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (seconds,) * 2)

    return {"binary": RELEASE, "preexec_fn": cap}


def load(path, **caps):
    """The number of slices, and what was lost."""
    sql = f"SELECT ({SLICES}), json_group_object(name, value) FROM stats WHERE value > 0 AND severity != 'info'"
    [(count, lost)] = query(path, sql, "--threads", 2, **capped(**caps))
    return count, json.loads(lost)


def refusal(path, **caps):
    done = run("report", path, "--threads", 2, status=1, **capped(**caps))
    assert done.stdout == "" and done.stderr.count("\n") == 1 and str(path) in done.stderr
    return done.stderr


def zeros_frame(size):
    """A zstd frame of blocks that each repeat one byte."""
    blocks = [min(size - at, 1 << 17) << 3 | 2 for at in range(0, size, 1 << 17)]
    blocks[-1] |= 1
    return b"\x28\xb5\x2f\xfd\x00\x38" + b"".join(block.to_bytes(3, "little") + b"\0" for block in blocks)


def padding_head(size):
    """With zeros after it, a packet of `size` bytes in all, from 3 to 256 MiB, that holds only a field for testing."""
    return b"\x0a" + proto.varint(size - 5) + proto.varint(900 << 3 | 2) + proto.varint(size - 11)


def markers(first):
    return b"".join(proto.bundle(0, [proto.marker(first + ts, "I|100|tick")]) for ts in range(3))


def test_a_line_may_have_64_kib(save):
    def with_line(size):
        return save(TEXT + marker(2, "I|100|").rstrip("\n").ljust(size, "x").encode() + b"\n" + TEXT[len(trace()):])

    assert load(with_line(65535))[0] == 3
    count, lost = load(with_line(65537))
    assert (count, lost["text_line_too_long"]) == (2, 1)


def test_a_line_larger_than_memory_is_skipped(save):
    path = save(zstd(TEXT) + zeros_frame(300 * MIB) + zstd(b"\n" + marker(2, "I|100|last").encode()))
    assert load(path, megabytes=250) == (2, {"text_line_too_long": 1})


def between_events(value):
    events = (chrome.whole("a", ts, 1, args={"a": "middle" if ts == 3 else 0}) for ts in (1, 3, 5))
    return chrome.trace(*events).encode().replace(b'"middle"', value)


@pytest.mark.parametrize("depth, outcome", [(250, (3, {})), (260, (2, {"json_too_deep": 1})),
                                            (10**6, (2, {"json_too_deep": 1}))])
def test_json_may_nest_256_deep(save, depth, outcome):
    assert load(save(between_events(b"[" * depth + b"]" * depth))) == outcome


@pytest.mark.parametrize("size, outcome", [(63 * MIB, (3, {})), (65 * MIB, (2, {"json_too_large": 1}))])
def test_a_json_event_may_have_64_mib(save, size, outcome):
    assert load(save(zstd(between_events(b'"%s"' % (b"x" * size)), "-1"))) == outcome


@pytest.mark.parametrize("size, lost", [(63 * MIB, {}), (65 * MIB, {"json_too_large": 1})])
def test_a_large_value_before_the_events_does_not_cost_them(save, size, lost):
    frames = b'{"stackFrames": [%s0], ' % (b'{"name": "%s"}, ' % (b"x" * 1010) * (size // 1024))
    assert load(save(zstd(frames + between_events(b"0")[1:], "-1"))) == (3, lost)


@pytest.mark.parametrize("depth, is_shown", [(60, True), (70, False), (3000, False)])
def test_annotations_are_shown_64_deep(save, depth, is_shown):
    annotation = proto.message({10: "k", 4: 77})
    for _ in range(depth):
        annotation = proto.message({10: "k", 11: annotation})
    path = save(track_event.thread(9, 700, 701, "render") +
                proto.packet({11: {9: track_event.BEGIN, 11: 9, 23: "draw", 4: annotation}}, ts=5))
    assert query(path, f"SELECT ({SLICES}), count(*) FROM args WHERE int_value = 77", **capped()) == [(1, is_shown)]


def test_a_packet_may_have_256_mib(tmp_path):
    def with_packet(size):
        with (tmp_path / "trace").open("wb") as file:
            file.write(markers(0) + b"\x0a" + proto.varint(size))
            file.write(proto.varint(900 << 3 | 2) + proto.varint(size - 6))
            file.seek(size - 6, 1)
            file.write(markers(10))
        return tmp_path / "trace"

    count, lost = load(with_packet(256 * MIB), megabytes=1000)
    assert count == 6 and "proto_packet_damaged" not in lost
    assert load(with_packet(256 * MIB + 1), megabytes=1000) == (6, {"proto_packet_damaged": 1})


def packed_padding(size):
    return proto.field(1, {133: zstd(padding_head(size)) + zeros_frame(size - 11)})


def test_a_compressed_packet_may_hold_256_mib(save):
    count, lost = load(save(markers(0) + packed_padding(255 * MIB) + markers(10)), megabytes=1000)
    assert count == 6 and "proto_packet_too_large" not in lost
    path = save(markers(0) + proto.field(1, {133: zeros_frame(257 * MIB)}) + markers(10))
    assert load(path, megabytes=1000) == (6, {"proto_packet_too_large": 1})


def test_compressed_packets_share_the_limit_on_expansion(save):
    path = save(markers(0) + proto.field(1, {133: zeros_frame(257 * MIB)}) * 100)
    assert TOO_MUCH in refusal(path, megabytes=2000)


def dat_with_blocks(*sizes):
    """One event on CPU 0, and on each further CPU a block of empty pages."""
    class Padded(Dat):
        def block(self, content):
            if content.count(b"padding") != 1:
                return super().block(content)
            size = sizes[int(content.partition(b"padding")[2][:4])]
            return struct.pack("<II", len(frame := zeros_frame(size)), size) + frame

    made = Padded(version=7, compression="zstd")
    made.cpu(0).print(1000, 7, "I|7|first")
    for cpu in range(len(sizes)):
        made.cpu(cpu + 1).print(1000, 7, f"padding{cpu:04}")
    return made.to_bytes()


def test_a_block_of_a_trace_dat_may_hold_32_mib(save):
    assert load(save(dat_with_blocks(32 * MIB))) == (1, {})
    assert load(save(dat_with_blocks(32 * MIB + 4096))) == (1, {"dat_header_damaged": 1})


@pytest.mark.parametrize("size, name, lost", [(256 * MIB, "render", {}),
                                              (256 * MIB + 1, None, {"dat_header_damaged": 1})])
def test_another_section_of_a_trace_dat_may_hold_256_mib(save, size, name, lost):
    class Padded(Dat):
        def block(self, content):
            if b"7 render" not in content:
                return super().block(content)
            return struct.pack("<II", len(frames := zstd(content) + zeros_frame(size - len(content))), size) + frames

    made = Padded(version=7, compression="zstd")
    made.comms[7] = "render"
    made.cpu(0).print(1000, 7, "I|7|first")
    path = save(made.to_bytes())
    assert load(path, megabytes=1000) == (1, lost)
    assert query(path, "SELECT name FROM thread WHERE tid = 7", "--threads", 2, **capped(1000)) == [(name,)]


def test_the_blocks_of_a_trace_dat_share_the_limit_on_expansion(save):
    assert TOO_MUCH in refusal(save(dat_with_blocks(*[32 * MIB] * 33)), seconds=2)


def test_up_to_1_gib_may_come_of_any_input(save):
    assert load(save(zstd(TEXT) + zeros_frame(1023 * MIB)))[0] == 1
    assert TOO_MUCH in refusal(save(zstd(TEXT) + zeros_frame(100_000 * MIB)))


def test_an_archive_shares_the_limit_with_the_compression_around_it(save):
    member = zstd(b"\x17\x08\x44tracing6\0") + zeros_frame(400 * MIB)
    assert TOO_MUCH in refusal(save(gzip.compress(zipped(dict.fromkeys("abc", member)))))


def test_the_holes_of_a_sparse_member_count_as_expansion(tmp_path):
    with open(tmp_path / "sparse", "wb") as file:
        file.write(TEXT)
        file.truncate(100_000 * MIB)
    subprocess.run(["tar", "--sparse", "-cf", "sparse.tar", "sparse"], cwd=tmp_path, check=True)
    assert TOO_MUCH in refusal(tmp_path / "sparse.tar")


def test_eight_layers_of_compression_are_undone(save):
    data = TEXT
    for _ in range(8):
        data = gzip.compress(data)
    assert load(save(data)) == (1, {})
    assert "compressed more than 8 times over" in refusal(save(gzip.compress(data)))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_may_have_10000_members(save, pack):
    members = {"trace": TEXT} | dict.fromkeys(map(str, range(9999)), b"")
    assert load(save(pack(members))) == (1, {})
    assert "more than 10000 members" in refusal(save(pack(members | {"more": b""})))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_archives_in_archives_are_not_opened(save, pack):
    data = TEXT
    for _ in range(3):
        data = gzip.compress(pack(dict.fromkeys(map(str, range(16)), data)))
    assert "unpack it first" in refusal(save(data), seconds=2)
    assert load(save(pack({"inner": data, "trace": TEXT})), seconds=2) == (1, {"archive_member_unopened": 1})


def test_more_traces_than_may_be_open_are_refused(save, tmp_path):
    for us in range(40):
        save(trace(marker(us, "I|100|tick")))
    done = run("report", tmp_path, status=1, binary=RELEASE,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert "Too many open files" in done.stderr and done.stderr.count("\n") == 1


def test_there_may_be_8192_cpus(save):
    path = save(trace(marker(1, "I|100|last", cpu=8191), marker(2, "I|100|past", cpu=8192)))
    assert load(path) == (1, {"text_line_not_understood": 1})


def test_time_ends_at_2_to_the_62(save):
    last_us = (1 << 62) // 1000
    assert load(save(trace(marker(last_us, "I|100|last"), marker(last_us + 1, "I|100|past")))) == (
        1, {"text_line_not_understood": 1})
    assert load(save(chrome.trace(chrome.event("i", "last", last_us), chrome.event("i", "past", last_us + 1)))) == (
        1, {"json_tokenizer_failure": 1})


def test_a_page_may_hold_64_traces(save):
    def page(count):
        block = '<script class="trace-data" type="application/text">\n%s</script>'
        return save("<!DOCTYPE html><html>" + "".join(block % trace(marker(us, "I|100|a")) for us in range(count)))

    assert load(page(64))[0] == 64
    assert "more than 64 traces are embedded" in refusal(page(65))


def test_zip_members_that_share_their_bytes_load_once(save):
    data = zipped({"trace": TEXT})
    start, end = data.index(b"PK\1\2"), data.index(b"PK\5\6")
    entries = data[start:end] * 100
    path = save(data[:start] + entries + b"PK\5\6" + struct.pack("<4xHHIIH", 100, 100, len(entries), start, 0))
    assert load(path)[0] == 1


def small_dat(**options):
    made = Dat(**options)
    made.cpu(0).print(1000, 7, "I|7|first")
    return made.to_bytes()


TINY = {
    "v6": lambda: small_dat(page_size=512),
    "v7": lambda: small_dat(version=7, compression="zlib", page_size=512),
    "proto": lambda: markers(0) + proto.deflated(markers(10)) + proto.zstd_stored(markers(20)),
    "zip": lambda: zipped({"trace": TEXT}, zipfile.ZIP_DEFLATED),
}


@pytest.mark.parametrize("form", TINY)
def test_a_length_that_claims_gigabytes_costs_nothing(save, form):
    """A length's upper bytes are zeros, or it is a varint after a tag, so the claim is put at each such place."""
    data = TINY[form]()
    if form == "proto":
        claims = [data[:at + 1] + proto.varint(3 << 30) + data[at + 2:] for at in range(len(data)) if data[at] & 7 == 2]
    else:
        claims = [data[:at + 3] + b"\x7f" + data[at + 4:] for at in range(len(data) - 4)
                  if any(data[at:at + 2]) and data[at + 2:at + 4] == b"\0\0"]
    assert claims
    for claim in claims[::1 + len(claims) // 64]:
        done = run("report", save(claim, "claim"), "--threads", 2, status=(0, 1), **capped(megabytes=200, seconds=2))
        assert "out of memory" not in done.stderr


def test_a_tar_member_that_claims_gigabytes_gives_what_there_is(save):
    data = bytearray(tarred({"trace": TEXT})[:512 + len(TEXT)])
    data[124:136], data[148:156] = b"%011o\0" % (7 << 30), b" " * 8
    data[148:156] = b"%06o\0 " % sum(data[:512])
    assert load(save(data), seconds=2) == (1, {"compression_damaged": 1})
