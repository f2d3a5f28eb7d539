"""A small trace of each format and wrapping, with something for most of the models."""

import bz2
import functools
import gzip
import io
import json
import lzma
import subprocess
import tarfile
import zipfile

from writers import chrome, proto, timeline, workload


def zstd(data, *options):
    return subprocess.check_output(["zstd", "-c", *options], input=data)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def tarred(members, **options):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w", **options) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def packets(data):
    """Those of a protobuf trace, each with its tag and length."""
    at = 0
    while at < len(data):
        start, size, shift, at = at, 0, 0, at + 1
        while at < len(data):
            size, shift, at = size | (data[at] & 127) << shift, shift + 7, at + 1
            if data[at - 1] < 128:
                break
        at += size
        yield data[start:at]


@functools.cache
def samples():
    text, events = timeline.desktop().encode(), workload.one_second()[:600]
    kernel = b"".join(workload.as_proto(1, events=events))
    gpu = list(packets(b"".join(workload.as_gpu_data(1))))[:200]
    kineto = json.loads(b"".join(workload.as_kineto(1)))["traceEvents"][:90]
    flows = [chrome.event(phase, "flow", ts, id=1, cat="c") for phase, ts in (("s", 1), ("f", 150))]
    others = [chrome.event("C", "level", 5, args={"a": 1}), chrome.event("b", "wait", 6, id=2, cat="c"), *flows]
    plain = {
        "text": text,
        "dat": b"".join(workload.as_dat(1, events=events)),
        "proto": kernel + b"".join(gpu),
        "json": json.dumps({"traceEvents": kineto + others, "systemTraceEvents": text.decode()}).encode(),
    }
    members = {"a": text, "b.gz": gzip.compress(plain["proto"]), "notes": b"second run\n"}
    return plain | {
        "html": b'<!DOCTYPE html><html><script class="trace-data" type="application/text">\n%s</script></html>' % text,
        "dat-zstd": b"".join(workload.as_dat(1, events=events, version=7, compression="zstd")),
        "packets": proto.deflated(kernel) + proto.zstd_stored(*gpu),
        "gzip": gzip.compress(text),
        "zstd": zstd(text),
        "xz": lzma.compress(text, preset=0),
        "bzip2": bz2.compress(text),
        "utf-16": text.decode().encode("utf-16"),
        "zip": zipped(members),
        "zip-bzip2": zipped(members, zipfile.ZIP_BZIP2),
        "tar": gzip.compress(tarred(members)),
    }
