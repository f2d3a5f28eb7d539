"""Measures the timeline on a generated trace of 20 million events.

The first picture is timed from the start of `fenceline view` until Chromium has drawn every track on its screen, beside
a run that only loads; each is the best of five. A view is all the tiles of 40 tracks for 1,920 pixels, at a random
place and zoom, until their last byte has come. Half the views show the 40 tracks with the most events.
The status is 1 if the first picture takes over 1.3 times the load, or the views' 95th percentile is 50 ms or more.
"""

import argparse
import ctypes
import importlib
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from load import FORMS, generate, measure

FIRST_PICTURE_RATIO, VIEW_MS = 1.3, 50
TRACKS, PIXELS, BUCKETS, VIEWS = 40, 1920, 512, 400
CLIENT = importlib.import_module("view_client")


def first_picture(binary: Path, trace: Path) -> float:
    script = Path(__file__).with_name("first_picture.js")
    return float(subprocess.check_output(["node", script, trace], env=os.environ | {"FENCELINE": str(binary)}))


def compare_first_picture(binary: Path, trace: Path) -> bool:
    # In turns, so that a busy spell of the machine slows both alike.
    turns = [(measure(binary, "query", trace, "-Q", "SELECT 1", repeats=1).seconds, first_picture(binary, trace))
             for _ in range(5)]
    load, picture = min(turn[0] for turn in turns), min(turn[1] for turn in turns)
    print(f"first picture in {picture:.2f} s: {picture / load:.2f}x the time to load ({load:.2f} s)")
    return picture <= FIRST_PICTURE_RATIO * load


def random_view(rng: random.Random, duration: int, uris: list[str]) -> str:
    """The page takes the level whose buckets are nearest to a pixel."""
    length = int(2 ** rng.uniform(math.log2(min(10**5, duration)), math.log2(duration)))
    start, level = rng.randint(0, duration - length), max(round(math.log2(length / PIXELS)), 0)
    indexes = range(start // (BUCKETS << level), (start + length) // (BUCKETS << level) + 1)
    return "".join(f"{level} {index} {uri}\n" for uri in uris for index in indexes)


def resident_megabytes(server: Any) -> float:
    return int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_seconds(server: Any) -> float:
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(server.process.pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def print_spread(name: str, seconds: list[float]) -> float:
    """Returns the 95th percentile, in milliseconds."""
    median, high, worst = (sorted(seconds)[(len(seconds) - 1) * share // 100] * 1000 for share in (50, 95, 100))
    print(f"{name}: median {median:.1f} ms, 95th percentile {high:.1f} ms, worst {worst:.1f} ms")
    return high


def time_views(server: Any) -> bool:
    duration, uris = server.outline()["duration"], [track["uri"] for track in server.tracks()]
    loaded, began = resident_megabytes(server), time.perf_counter()
    wholes = server.tiles([(duration.bit_length(), 0, uri) for uri in uris])
    print(f"all {len(uris)} tracks summed up in {time.perf_counter() - began:.2f} s; "
          f"memory went from {loaded:.0f} to {resident_megabytes(server):.0f} MB")
    sizes: dict[str, int] = {uri: sum(tile.get("count", [])) for uri, tile in zip(uris, wholes)}
    fullest = sorted(uris, key=lambda uri: -sizes[uri])[:TRACKS]
    rng, waits, costs = random.Random(1), [], []
    for number in range(VIEWS):
        first = rng.randint(0, max(len(uris) - TRACKS, 0))
        body = random_view(rng, duration, fullest if number % 2 else uris[first:first + TRACKS])
        began, used = time.perf_counter(), cpu_seconds(server)
        reply = server.request("api/tiles", body)
        waits.append(time.perf_counter() - began)
        costs.append(cpu_seconds(server) - used)
        if reply.status != 200:
            sys.exit(reply.text)
    high = print_spread(f"a view of {len(fullest)} tracks", waits)
    print_spread("the server's CPU time for it", costs)
    return high < VIEW_MS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=lambda text: Path(text).absolute())
    parser.add_argument("--seconds", type=int, default=910, help="of trace, with 22,000 events in each")
    parser.add_argument("--form", choices=FORMS, default="dat")
    parser.add_argument("--trace", type=Path, help="measure this file instead")
    parser.add_argument("--no-browser", action="store_true", help="leave out the first picture")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        trace = args.trace or Path(folder, args.form)
        if not args.trace:
            generate(trace, args.seconds)
        met = args.no_browser or compare_first_picture(args.binary, trace)
        with CLIENT.view(trace, binary=args.binary) as server:
            met &= time_views(server)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
