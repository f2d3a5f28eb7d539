"""Measures loading compressed traces, beside inflating them and beside loading them plain, all in turns.

The inflaters are ISA-L's igzip and zstd, writing to /dev/null; an archive, or a format's own compression, is held to
the one for its method. The status is 1 if a load takes more than 1.3 times the longer of the two. `floor` is the ratio
that the cores allow: the CPU time of inflating and of the plain load together, spread evenly over all of them.
"""

import argparse
import gzip
import importlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TARGET = 1.3
WORKLOAD, PROTO = importlib.import_module("writers.workload"), importlib.import_module("writers.proto")
SECONDS = {"text": 30, "dat": 60, "proto": 80, "json": 20}  # 70 to 100 MB each
INFLATERS = {"gz": ["igzip", "-dc"], "zst": ["zstd", "-dcq"]}
METHODS = {"gz": "gz", "zst": "zst", "zip": "gz", "tar.gz": "gz", "packets": "gz", "v7": "zst"}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


def measure(command: list[str | Path]) -> Cost:
    began = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime)


def compressed_packets(packets: Iterator[bytes]) -> Iterator[bytes]:
    """Perfetto's recorder keeps each under 512 KiB."""
    group = b""
    for packet in packets:
        group += packet
        if len(group) > 400_000:
            yield PROTO.field(1, {50: zlib.compress(group, 3)})
            group = b""
    yield PROTO.field(1, {50: zlib.compress(group, 3)})


def generate(plain: Path) -> None:
    with plain.open("wb") as out:
        out.writelines(WORKLOAD.FORMS[plain.name](SECONDS[plain.name]))
    with plain.open("rb") as source, gzip.open(f"{plain}.gz", "wb", 3) as packed:
        shutil.copyfileobj(source, packed)
    # The workload repeats itself every second, which a larger window would see.
    subprocess.run(["zstd", "-qf", "--zstd=wlog=19", plain], check=True)
    with zipfile.ZipFile(f"{plain}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=3) as zipped:
        zipped.write(plain, plain.name)
    with tarfile.open(f"{plain}.tar.gz", "w:gz", compresslevel=3) as tarred:
        tarred.add(plain, plain.name)
    if plain.name == "proto":
        Path(f"{plain}.packets").write_bytes(b"".join(compressed_packets(WORKLOAD.as_proto(SECONDS["proto"]))))
    if plain.name == "dat":
        Path(f"{plain}.v7").write_bytes(b"".join(WORKLOAD.as_dat(SECONDS["dat"], version=7, compression="zstd")))


def compare(binary: str, plain: Path, repeats: int) -> bool:
    wrappings = [name for name in METHODS if Path(f"{plain}.{name}").exists()]
    commands: dict[str, list[str | Path]] = {"plain": [binary, "report", plain]}
    commands |= {f"inflate {method}": [*words, f"{plain}.{method}"] for method, words in INFLATERS.items()}
    commands |= {name: [binary, "report", f"{plain}.{name}"] for name in wrappings}
    turns = [{name: measure(command) for name, command in commands.items()} for _ in range(repeats)]
    costs = {name: min(turn[name] for turn in turns) for name in commands}
    print(f"{plain.name}: {plain.stat().st_size / 1e6:.0f} MB, loaded plain in {costs['plain'].seconds:.3f} s")
    met = True
    for name in wrappings:
        inflating = costs[f"inflate {METHODS[name]}"]
        longer = max(inflating.seconds, costs["plain"].seconds)
        floor = (inflating.cpu_seconds + costs["plain"].cpu_seconds) / len(os.sched_getaffinity(0)) / longer
        print(f"  {name:8} inflated in {inflating.seconds:.3f} s, loaded in {costs[name].seconds:.3f} s: "
              f"{costs[name].seconds / longer:.2f}x the longer (floor {max(floor, 1):.2f}x)", flush=True)
        met &= costs[name].seconds <= TARGET * longer
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--only", choices=SECONDS, action="append", help="a format; may be repeated")
    parser.add_argument("--repeats", type=int, default=5, help="the best counts")
    parser.add_argument("--keep", metavar="FOLDER", help="make the inputs there, unless they are there already")
    args = parser.parse_args()
    met = True
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        for form in args.only or SECONDS:
            plain = Path(args.keep or folder, form)
            if not plain.exists():
                generate(plain)
            met &= compare(args.binary, plain, args.repeats)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
