"""Cuts traces short, and changes bytes in them.

Nothing may crash or hang, and a cut trace must keep every whole record before the cut. The records are found here, by
readers that share nothing with Fenceline's: event lines, a trace.dat's events, a protobuf's kernel events, and JSON's
slices. In a zip file or `atrace -z`, a record ends where it can be unpacked. A cut protobuf must also keep all that its
whole packets give by themselves.
"""

import argparse
import bisect
import gzip
import io
import json
import random
import re
import struct
import subprocess
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

SQL = """SELECT (SELECT count(*) FROM ftrace_event) kernel, (SELECT count(*) FROM slice) slices,
                (SELECT count(*) FROM counter) counters"""
PATIENCE_S = 60
EVENT_LINE = re.compile(rb"^(?!#).*?(?:\[\d+\].*? \d+\.\d+| \d+\S{4,} +\d+(?:us.|\.\d+)| \d+ +\d+\.\d{6})"
                        rb": +(?!<stack trace>)\S.*\n", re.MULTILINE)


def text_records(data):
    return [found.end() for found in EVENT_LINE.finditer(data)]


def json_records(data):
    text, decoder, ends = data.decode("latin-1"), json.JSONDecoder(strict=False), []
    at = re.search(r'^\s*\[|"traceEvents"\s*:\s*\[', text).end()
    while found := re.compile(r"[\s,]*(?=\{)").match(text, at):
        try:
            event, at = decoder.raw_decode(text, found.end())
        except ValueError:
            break
        phase, has_id = event.get("ph", "?"), "id" in event or "id2" in event
        if phase in "BiIR" or phase == "X" and event.get("dur", -1) >= 0 or phase in "bnSTp" and has_id:
            ends.append(at)
    return ends


def varint(data, at):
    value = shift = 0
    while True:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return value, at


def fields(data):
    """Those that have a length, as (number, content, end)."""
    at = 0
    while at < len(data):
        tag, at = varint(data, at)
        if tag & 7 in (1, 5):
            at += 8 if tag & 7 == 1 else 4
            continue
        value, at = varint(data, at)
        if tag & 7 == 2:
            at += value
            yield tag >> 3, data[at - value:at], at


def bundle_size(bundle):
    compact = (times for number, content, _ in fields(bundle) if number == 4
               for kind, times, _ in fields(content) if kind in (1, 7))
    return sum(number == 2 for number, *_ in fields(bundle)) + sum(byte < 128 for times in compact for byte in times)


def proto_records(data):
    ends = []
    for _, packet, end in fields(data):
        for number, content, _ in fields(packet):
            if number == 1:
                ends += [end] * bundle_size(content)
            elif number == 50:
                ends += [end] * len(proto_records(zlib.decompress(content)))
    return ends


def page_records(pages, page_size, long_size):
    for page in range(0, len(pages), page_size):
        at = page + 8 + long_size
        end = at + struct.unpack_from("<I", pages, page + 8)[0] % (1 << 27)
        while at < end:
            header, length = struct.unpack("<II", pages[at:at + 8].ljust(8))
            kind = header & 31
            if header == 29:
                break
            at += 8 if kind > 29 else 4 + (length if kind in (0, 29) else 4 * kind)
            if kind < 29:
                yield at


def unzstd(data):
    return subprocess.check_output(["zstd", "-dc"], input=data)


def v6_streams(data):
    cpu_count = struct.unpack_from("<I", data, re.search(b"options  \0|flyrecord\0", data).start() - 4)[0]
    for table in re.finditer(b"flyrecord\0", data):
        for cpu in range(cpu_count):
            yield *struct.unpack_from("<QQ", data, table.end() + 16 * cpu), False


def v7_streams(data):
    compression, version = data[18:99].split(b"\0")[:2]
    section = struct.unpack_from("<Q", data, 20 + len(compression + version))[0]
    at = section + 16
    while section:
        option, size = struct.unpack_from("<HI", data, at)
        content, at = data[at + 6:at + 6 + size], at + 6 + size
        if option == 0:
            section = struct.unpack("<Q", content)[0]
            at = section + 16
        elif option == 3:
            for _, offset, size in struct.iter_unpack("<IQQ", content[8:].split(b"\0", 2)[2][8:]):
                yield offset, size, compression != b"none"


def dat_records(data):
    """Little-endian, with zstd if any compression. An event in a compressed block ends with the block."""
    page_size, commit = struct.unpack_from("<I", data, 14)[0], re.search(rb" commit;\s+offset:8;\s+size:(\d)", data)
    layout, ends = (page_size, int(commit[1]) if commit else data[13]), []
    for offset, size, is_compressed in (v6_streams if data[10:11] == b"6" else v7_streams)(data):
        if not is_compressed:
            ends += [offset + end for end in page_records(data[offset:offset + size], *layout)]
        at = offset + 4
        for _ in range(struct.unpack_from("<I", data, offset)[0] if is_compressed and size else 0):
            start, at = at + 8, at + 8 + struct.unpack_from("<I", data, at)[0]
            ends += [at for _ in page_records(unzstd(data[start:at]), *layout)]
    return sorted(ends)


def deflated_records(data, start, window_bits):
    """The kernel events in the stream at `start`. Each end is rounded up to a step."""
    step, unpacker, content, sizes = 8, zlib.decompressobj(window_bits), bytearray(), []
    while not unpacker.eof:
        content += unpacker.decompress(data[start + len(sizes) * step:start + (len(sizes) + 1) * step])
        sizes.append(len(content))
    _, column, ends = find_records(bytes(content))
    return [start + (bisect.bisect_left(sizes, end) + 1) * step for end in ends if column == "kernel"]


def zip_records(data):
    members = [member for member in zipfile.ZipFile(io.BytesIO(data)).infolist()
               if member.compress_type == zipfile.ZIP_DEFLATED]
    starts = (at + 30 + sum(struct.unpack_from("<HH", data, at + 26)) for at in (m.header_offset for m in members))
    return [end for start in starts for end in deflated_records(data, start, -zlib.MAX_WBITS)]


def find_records(data):
    """The format, the count that holds its records, and where each ends."""
    if data.startswith(b"\x17\x08\x44tracing"):
        return "dat", "kernel", dat_records(data)
    if re.match(rb"\s*[\[{]\s*[\[{\"]", data):
        return "json", "slices", json_records(data)
    if data[:1] == b"\n" and re.search(rb"[\0-\x08]", data[:999]):
        return "proto", "kernel", proto_records(data)
    if data.startswith(b"PK\3\4"):
        return "zip", "kernel", zip_records(data)
    if atrace := re.search(rb"TRACE:\n(?=x)", data[:4096]):
        return "atrace", "kernel", deflated_records(data, atrace.end(), zlib.MAX_WBITS)
    if b"\0" in data[:4096]:
        return "other", "kernel", []
    return "text", "kernel", text_records(data)


def load(binary, path, data):
    """The counts; or none, and what went wrong unless that was a refusal."""
    path.write_bytes(data)
    try:
        done = subprocess.run([binary, "query", path, "--format", "json", "-Q", SQL], capture_output=True,
                              timeout=PATIENCE_S)
    except subprocess.TimeoutExpired:
        return {}, "it hangs"
    if done.returncode == 0:
        return json.loads(done.stdout)[0], None
    return {}, None if done.returncode == 1 and done.stderr else f"status {done.returncode}: {done.stderr[-500:]}"


def find_faults(binary, scratch, data, rng, cuts, changes, span=None):
    """Yields a line for each. With a `span`, only so many bytes after the first record are used."""
    form, column, ends = find_records(data)
    first = ends[0] if ends else 0
    packet_ends = [0, *(end for *_, end in fields(data))] if form == "proto" else None
    data = data[:first + span] if span else data
    for turn in range(cuts):
        # Most of a trace.dat may be symbols.
        at = rng.randrange(first if turn % 8 and first < len(data) else 1, len(data))
        counts, fault = load(binary, scratch, data[:at])
        least = {column: bisect.bisect(ends, at)}
        if packet_ends:
            whole_packets = data[:packet_ends[bisect.bisect(packet_ends, at) - 1]]
            least = load(binary, scratch, whole_packets)[0] | least
        if fault or any(counts.get(name, 0) < count for name, count in least.items()):
            yield f"cut at {at}: {fault or f'{counts} of at least {least}'}"
    for turn in range(changes):
        changed = bytearray(data)
        start, end = [(min(first, len(data) - 1), len(data)), (0, min(4096, len(data))), (0, len(data))][turn % 3]
        flips = {rng.randrange(start, end): rng.randrange(1, 256) for _ in range(rng.choice([1, 4, 32]))}
        for place, bits in flips.items():
            changed[place] ^= bits
        if fault := load(binary, scratch, changed)[1]:
            yield f"changed by {flips}: {fault}"


def read_unpacked(path):
    return {".zst": unzstd, ".gz": gzip.decompress}.get(path.suffix, bytes)(path.read_bytes())


def main():
    shared = Path(__file__).resolve().parent.parent.parent / "shared"
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("traces", nargs="*", type=Path, help="default: ../shared/traces/* and ../shared/recordings/*")
    parser.add_argument("--cuts", type=int, default=200)
    parser.add_argument("--changes", type=int, default=200)
    parser.add_argument("--span", type=int, metavar="BYTES", help="use only so much of each trace's events")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_intermixed_args()
    paths = args.traces or sorted([*shared.glob("traces/*"), *shared.glob("recordings/*")])
    fault_count = trace_count = 0
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "trace")
        for path in filter(Path.is_file, paths):
            data = read_unpacked(path)
            counts, fault = load(args.binary, scratch, data)
            if not counts and not fault:
                print(f"{path.name}: refused whole, so left out", flush=True)
                continue
            trace_count += 1
            form, column, ends = find_records(data)
            print(f"{path.name}: {form}, {len(ends)} records counted, {counts.get(column)} {column} loaded", flush=True)
            rng = random.Random(f"{args.seed} {path.name}")
            for fault in find_faults(args.binary, scratch, data, rng, args.cuts, args.changes, args.span):
                print("  FAULT", fault, flush=True)
                fault_count += 1
    print(f"{fault_count} faults in {trace_count} traces")
    return 1 if fault_count or not trace_count else 0


if __name__ == "__main__":
    sys.exit(main())
