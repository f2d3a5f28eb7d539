"""The timeline's outline, details and search. Traces are written in microseconds and start at 0."""

import json
import random

import pytest
from test_kineto import call, event, kernel, profile
from view_client import Refused, view
from writers import track_event
from writers.ftrace import line, marker, switch, trace
from writers.gpu import INTERRUPT, NewJob, fence, filler, lost
from writers.gpu_data import counter_descriptor, listed, samples, stage
from writers.proto import packed

IDLE, APP, OTHER = ("swapper/0", 0), ("app", 100), ("Other", 200)


def vblank(us, crtc, seq):
    return line(us, "drm_vblank_event", f"crtc={crtc}, seq={seq}", **INTERRUPT)


def gpu_frequency(us, khz):
    return line(us, "gpu_frequency", f"state={khz} gpu_id=0", **INTERRUPT)


def waking(us, who, **columns):
    return line(us, "sched_waking", f"comm={who[0]} pid={who[1]} prio=120 target_cpu=001", **columns)


def names(items):
    return [item["name"] for item in items]


def fields(details):
    """By label, whichever kind of value each has."""
    return {field["label"]: next(field[key] for key in ("text", "time", "duration", "number") if key in field)
            for section in details["sections"] for field in section["fields"]}


def links(details):
    return [(field["label"], field["link"]["table"], field["link"]["id"])
            for section in details["sections"] for field in section["fields"] if "link" in field]


def life(details):
    return [(phase["kind"], phase["start"] // 1000, phase["end"] // 1000, phase["inferred"])
            for phase in details["life"]]


def arrows(page, details):
    """With the name of the row at each end, so a row that is not listed fails."""
    rows = {track["uri"]: track["name"] for track in page.tracks()}
    return [(arrow["kind"], *((rows[arrow[end]["uri"]], arrow[end]["ts"] // 1000) for end in ("from", "to")))
            for arrow in details["arrows"]]


def assert_each_track_is_listed_once(page):
    uris = [track["uri"] for track in page.tracks()]
    assert len(set(uris)) == len(uris)
    rows = page.query("""SELECT uri, name, (SELECT min(id) FROM slice WHERE track_id = t.id) FROM track t WHERE id IN (
        SELECT track_id FROM counter UNION SELECT track_id FROM state
        UNION SELECT track_id FROM slice WHERE id NOT IN (SELECT slice_id FROM gpu_job WHERE slice_id NOT NULL))""")
    for uri, name, first_slice in rows["rows"]:
        if uri not in uris:  # Then it is a lane, in the row of another track of its name.
            place = page.details("slice", int(first_slice))["place"]
            assert place["uri"] in uris and place["depth"] > 0
            assert page.query(f"SELECT name FROM track WHERE uri = '{place['uri']}'")["rows"] == [[name]]


DESKTOP = trace(
    filler(0), gpu_frequency(1, 300_000), line(2, "cpu_frequency", "state=1000000 cpu_id=0", **INTERRUPT),
    switch(3, IDLE, OTHER), marker(4, "B|200|think", comm="Other", tid=200), marker(5, "E|200", comm="Other", tid=200),
    switch(8, OTHER, APP, "D"), NewJob(1, 21, "sdma0").whole(10, 11, 12), NewJob(1).whole(20, 30, 60),
    vblank(61, 0, 7), vblank(62, 1, 3), line(70, "irq_handler_entry", "irq=1 name=gpu", **INTERRUPT), filler(71),
    vblank(77, 0, 8), gpu_frequency(80, 500_000), switch(100, APP, IDLE))


def test_the_outline_opens_on_the_gpu_and_ends_with_the_rest(save):
    with view(save(DESKTOP, "desktop.txt")) as page:
        outline = page.outline()
        assert_each_track_is_listed_once(page)
        job_uris = dict(page.query("SELECT name, uri FROM track WHERE type = 'gpu_job'")["rows"])
    assert [(group["name"], group["collapsed"]) for group in outline["groups"]] == [
        ("GPU 0", False), ("CPUs", False), ("app", False), ("Other", True), ("Interrupts", True)]
    gpu, cpus = outline["groups"][:2]
    assert [(track["name"], track["kind"]) for track in gpu["tracks"]] == [
        ("gfx", "jobs"), ("gfx queue", "counter"), ("sdma0", "jobs"), ("sdma0 queue", "counter"),
        ("Utilisation", "load"), ("Frequency", "counter"), ("Vblanks", "marks"), ("Vblanks", "marks")]
    assert {track["name"]: track["uri"] for track in gpu["tracks"] if track["kind"] == "jobs"} == job_uris
    assert (names(cpus["tracks"]), names(cpus["groups"][0]["tracks"])) == (["CPU 0"], ["CPU 0 frequency"])
    assert (outline["title"], outline["origin"], outline["duration"]) == ("desktop.txt", "0", 100_000)
    assert names(outline["overview"]) == ["GPU", "CPU"]


def test_the_outline_is_the_same_on_every_load(save):
    path = save(DESKTOP)
    with view(path, "--threads", 1) as one, view(path, "--threads", 4) as four:
        assert one.outline() == four.outline()


def test_less_busy_engines_are_put_away(save):
    jobs = [NewJob(1, 11 + 2 * n, f"vcn{n}").whole(100 * n, 100 * n + 1, 100 * n + 2 + n) for n in range(7)]
    with view(save(trace(*jobs))) as page:
        gpu = page.outline()["groups"][0]
    listed_first, rest = ([track["name"] for track in group["tracks"] if track["kind"] == "jobs"]
                          for group in (gpu, *gpu["groups"]))
    assert (listed_first, rest) == (["vcn6", "vcn5", "vcn4", "vcn3"], ["vcn2", "vcn1", "vcn0"])
    assert gpu["groups"][0]["collapsed"]


def test_two_tracks_of_one_name_are_labelled_with_their_files(save):
    a, b = (save(trace(gpu_frequency(us, us), gpu_frequency(us + 5, 1)), name) for us, name in ((10, "a"), (12, "b")))
    with view(a, b) as page:
        assert [(track["name"], track["note"]) for track in page.tracks()] == [("Frequency", "a"), ("Frequency", "b")]


def test_machines_are_groups_only_when_there_are_several(save):
    with view("--machine", "left", save(DESKTOP), "--machine", "right", save(DESKTOP)) as page:
        groups = page.outline()["groups"]
        assert_each_track_is_listed_once(page)
        places = [page.details("vblank", id)["place"]["uri"] for id in range(6)]
    assert [(group["name"], group["kind"], names(group["groups"])[:2]) for group in groups] == [
        ("left", "machine", ["GPU 0", "CPUs"]), ("right", "machine", ["GPU 0", "CPUs"])]
    assert len(set(places)) == 4


def test_a_counter_in_two_groups_is_listed_once_with_its_unit(save):
    specs = {1: {2: "fill", 7: 26, 8: 22, 10: packed([3, 5])}, 2: {2: "busy", 7: 37}, 3: "never sampled"}
    with view(save(counter_descriptor(specs) + samples(10, {1: 1, 2: 2}) + samples(20, {1: 3, 2: 4}))) as page:
        groups = page.outline()["groups"][0]["groups"]
        units = dict(page.query("SELECT name, unit FROM counter_track")["rows"])
    assert [(group["name"], group["collapsed"], [(track["name"], track["unit"]) for track in group["tracks"]])
            for group in groups] == [("Fragments", False, [("fill", units["fill"])]),
                                     ("Other counters", False, [("busy", units["busy"])])]


def test_nested_render_stages_have_a_row_and_lead_to_their_job(save):
    stages = stage(1000, 900, 0, 0, inline=True) + stage(1100, 200, 0, 1, inline=True)
    with view(save(listed(["Queue"], ["Surface", "Binning"]) + stages)) as page:
        assert [(track["kind"], track["depth"]) for track in page.tracks()] == [("jobs", 1), ("load", 1), ("slices", 2)]
        assert links(page.details("slice", 0)) == [("Job", "gpu_job", 0)]
        assert links(page.details("slice", 1)) == [("Within", "slice", 0)]


def test_a_kernel_shows_once_as_a_job_launched_by_its_call(save):
    annotation = event("gpu_user_annotation", "forward", 19, 10, 0, 7)
    with view(save(profile(call(10, 1), annotation, kernel(20, 5, 1)))) as page:
        jobs, annotations = page.outline()["groups"][0]["tracks"][:2]
        assert (jobs["name"], annotations["name"], annotations["depth"]) == ("stream 7", "stream 7 annotations", 1)
        tile = page.tile(10, 0, annotations["uri"])
        assert [tile["texts"][name] for name in tile["name"]] == ["forward"]
        ids = {name: int(id) for name, id in page.query("SELECT name, id FROM slice")["rows"]}
        job = page.details("gpu_job", 0)
        assert page.details("slice", ids["gemm"]) == job
        assert life(job) == [("queued", 10, 20, False), ("running", 20, 25, False)]
        assert links(job) == [("Launched by", "slice", ids["cudaLaunchKernel"])]
        assert arrows(page, job) == [("submit", ("Thread", 10), ("stream 7", 20))]
        assert fields(job)["args.correlation"] == "1"
        assert links(page.details("slice", ids["cudaLaunchKernel"])) == [("Launched", "gpu_job", 0)]
        assert page.api("search", text="GEMM", step="next", ts=0)["total"] == 1


def test_a_state_track_shows_its_states(save):
    changes = b"".join(track_event.event(ts, track_event.STATE, 1, name) for ts, name in ((10, "busy"), (30, "idle")))
    with view(save(track_event.track(1, "power", more={18: {}}) + changes)) as page:
        row, = page.tracks()
        tile = page.tile(0, 0, row["uri"])
        assert [tile["texts"][name] for name in tile["name"]] == ["busy", "idle"]
        place = page.details(row["table"], tile["id"][0])["place"]
    assert (place["uri"], place["name"], place["ts"], place["dur"]) == (row["uri"], "busy", 0, 20)


def test_lost_events_and_time_between_files_are_marked(save):
    a = save(trace(switch(0, IDLE, APP), filler(10), lost(), filler(30), switch(40, APP, IDLE)))
    with view(a, save(trace(switch(90, IDLE, APP), switch(95, APP, IDLE)))) as page:
        assert page.outline()["lost"] == [
            {"start": 10_000, "end": 30_000, "machine": 0, "cpu": 0, "label": "9 events lost"},
            {"start": 40_000, "end": 90_000, "machine": 0, "label": "Not recorded"}]


def test_what_has_no_end_lasts_until_its_file_ends(save):
    first = save(trace(switch(0, IDLE, APP), marker(10, "B|100|open"), filler(40)))
    with view(first, save(trace(switch(900, IDLE, OTHER), switch(950, OTHER, IDLE)))) as page:
        details = [page.details(table, 0) for table in ("sched", "thread_state", "slice")]
    assert [(each["place"]["dur"], fields(each)["Duration"]) for each in details] == [
        (40_000, None), (40_000, None), (30_000, None)]


def test_a_job_has_its_life_and_arrows_even_to_threads_with_nothing_else_to_show(save):
    copy, draw, waiter = NewJob(1, 21, "sdma0"), NewJob(5), {"comm": "waiter", "tid": 300}
    with view(save(trace(
            filler(0), copy.queue(5), copy.run(6), draw.queue(10), draw.needs(10, copy), copy.end(30), draw.run(35),
            fence(40, "wait_start", 11, 5, **waiter), draw.end(60), fence(64, "wait_end", 11, 5, **waiter),
            NewJob(6).queue(70), filler(80)))) as page:
        details, unfinished = page.details("gpu_job", 1), page.details("gpu_job", 2)
        assert arrows(page, details) == [("submit", ("app", 10), ("gfx", 35)), ("needs", ("sdma0", 30), ("gfx", 35)),
                                         ("wake", ("gfx", 60), ("waiter", 64))]
        assert links(page.details("gpu_job", 0)) == [("Needed by", "gpu_job", 1)]
    assert life(details) == [("queued", 10, 30, False), ("runnable", 30, 35, True), ("running", 35, 60, True)]
    assert fields(details).items() >= {
        "Thread": "app (100)", "Engine": "gfx", "Context": "11", "Seqno": "5", "Status": "Done", "Queued": 10_000,
        "Ready": 30_000, "In all": 50_000, "waiter (300)": 24_000}.items()
    assert fields(details)["Timing"].startswith("Inferred")
    assert (unfinished["place"]["ts"], unfinished["place"]["dur"], fields(unfinished)["Started"]) == (70_000, 0, None)


def test_a_thread_on_a_cpu_says_who_woke_it_and_how_it_left(save):
    with view(save(trace(switch(0, IDLE, APP), waking(10, OTHER), switch(14, ("swapper/1", 0), OTHER, cpu=1),
                         switch(20, OTHER, ("swapper/1", 0), "D", cpu=1), switch(30, APP, IDLE)))) as page:
        sched = page.details("sched", 1)
        assert arrows(page, sched) == [("wake", ("CPU 0", 10), ("CPU 1", 14))]
        state = page.details("thread_state", 1)
        assert arrows(page, state) == [("wake", ("app", 10), ("Other", 10))]
    assert fields(sched).items() >= {"Thread": "Other (200)", "Duration": 6000, "End state": "Uninterruptible sleep",
                                     "Waited for a CPU": 4000, "Woken by": "app (100)"}.items()
    assert fields(state).items() >= {"State": "Runnable", "Duration": 4000, "Next state": "Running"}.items()


def test_a_flow_is_an_arrow_from_either_end(save):
    def flow(phase, ts, tid):
        return {"ph": phase, "cat": "c", "name": "f", "id": 1, "pid": 1, "tid": tid, "ts": ts, "bp": "e"}
    with view(save(profile(event("c", "send", 10, 5, 1, 1), event("c", "get", 30, 5, 1, 2), flow("s", 11, 1),
                           flow("f", 31, 2)))) as page:
        for id in (1, 2):
            assert arrows(page, page.details("slice", id)) == [("flow", ("Thread", 15), ("Thread", 30))]


def test_values_and_vblanks_are_set_against_the_one_before(save):
    with view(save(DESKTOP)) as page:
        assert fields(page.details("counter", 0)).items() >= {"Value": 300_000, "Duration": 79_000}.items()
        assert fields(page.details("counter", 2)).items() >= {"Change": 200_000, "Duration": 20_000}.items()
        assert fields(page.details("vblank", 2)) == {"Time": 77_000, "CRTC": "0", "Sequence": "8",
                                                     "Since the one before": 16_000}
        for table, id in (("vblank", 3), ("gpu_job", -1), ("slice", 2**40), ("query", 0)):
            with pytest.raises(Refused):
                page.details(table, id)


def test_search_steps_through_every_match_in_the_order_of_time_and_wraps(save):
    chance = random.Random(6)
    lines, expected, running = [filler(0)], [], IDLE
    for n in range(40):
        us, name, thread = 10 + 10 * n, chance.choice(["Apple", "pear", "GRAPPA"]), APP if running != APP else OTHER
        lines += [switch(us, running, thread), marker(us, f"B|300|{name}", comm="x", tid=300, cpu=1),
                  marker(us + 1, "E|300", comm="x", tid=300, cpu=1), NewJob(n + 1).whole(us + 2, us + 3, us + 4)]
        expected += [("slice", us)] * (name != "pear") + [("sched", us)] * (thread == APP) + [("gpu_job", us + 3)]
        running = thread
    with view(save(trace(*lines))) as page:
        forwards = list(enumerate(expected))
        for step, order, ts in (("next", forwards, 0), ("previous", forwards[::-1], 10**9)):
            start = {"ts": ts}
            for position, (table, us) in order + order[:1]:
                match = page.api("search", text="aPP", step=step, **start)
                assert (match["total"], match["position"]) == (len(expected), position)
                assert (match["place"]["table"], match["place"]["ts"]) == (table, us * 1000)
                start = {"table": table, "id": match["place"]["id"]}
        assert page.api("search", text="app", step="next", ts=201_000)["place"]["ts"] == 203_000
        assert page.api("search", text="app", step="previous", ts=209_000)["place"]["ts"] == 203_000
        assert page.api("search", text="plum", step="next", ts=0) == {"total": 0, "position": 0, "place": None}


@pytest.mark.parametrize("name", ["amdgpu-gpuvis.zip", "android13-pixel6a-startup-mali.perfetto-trace.zst",
                                  "kineto-a100-multistream-sync.json.gz", "chrome-flows.json.zst"])
def test_real_items_and_their_arrows_are_on_listed_rows(shared, name):
    chance = random.Random(name)
    with view(shared / "traces" / name) as page:
        assert_each_track_is_listed_once(page)
        uris = {track["uri"] for track in page.tracks()}
        for table in ("gpu_job", "slice", "thread_state", "counter", "vblank"):
            count = int(page.query(f"SELECT count(*) FROM {table}")["rows"][0][0])
            for id in chance.sample(range(count), min(count, 20)):
                details = page.details(table, id)
                ends = [arrow[end] for arrow in details["arrows"] for end in ("from", "to")]
                assert {place["uri"] for place in [details["place"], *ends]} <= uris


def test_search_finds_an_engines_jobs_by_its_name(save):
    jobs = [NewJob(n).whole(10 * n, 10 * n + 1, 10 * n + 5) for n in (1, 2, 3)]
    with view(save(trace(filler(0), *jobs))) as page:
        match = page.api("search", text="GFX", step="next", ts=0)
    assert (match["total"], match["place"]["table"], match["place"]["ts"]) == (3, "gpu_job", 11_000)


def test_two_processes_of_one_name_have_a_hue_each(save):
    twin = ("app", 101)
    with view(save(trace(switch(0, IDLE, APP), switch(10, APP, twin), switch(20, twin, IDLE)))) as page:
        tile = page.tile(6, 0, next(track["uri"] for track in page.tracks() if track["kind"] == "sched"))
    assert [tile["texts"][hue] for hue in tile["hue"]] == ["app (100)", "app (101)"]
    assert [tile["texts"][name] for name in tile["name"]] == ["app", "app"]


def test_a_trace_of_counters_alone_has_the_first_as_its_overview(save):
    with view(save(trace(gpu_frequency(0, 300_000), gpu_frequency(10, 600_000)))) as page:
        assert page.outline()["overview"] == page.tracks()
        assert names(page.tracks()) == ["Frequency"]


def test_a_thread_that_is_named_by_its_number_shows_it_once(save):
    name = "thread 7 (python)"
    events = [{"ph": "M", "name": "thread_name", "pid": 1, "tid": 7, "args": {"name": name}},
              {"ph": "X", "name": "step", "pid": 1, "tid": 7, "ts": 0, "dur": 5}]
    with view(save(json.dumps(events))) as page:
        assert [(track["name"], track.get("note")) for track in page.tracks()] == [(name, None)]
        assert fields(page.details("slice", 0))["Thread"] == name


@pytest.mark.parametrize("count, depths", [(3, [3]), (70, [64, 6])])
def test_overlapping_slices_of_one_name_are_stacked_in_a_row(save, count, depths):
    begins = [marker(n, f"S|100|load|{n}") for n in range(count)]
    ends = [marker(100 + n, f"F|100|load|{n}") for n in range(count)]
    with view(save(trace(*begins, *ends))) as page:
        tracks = [track for track in page.tracks() if track["name"] == "load"]
        assert [track["depth"] for track in tracks] == depths
        tile = page.tile(9, 0, tracks[0]["uri"])
        assert list(zip(tile["depth"], tile["ts"])) == [(n, 1000 * n) for n in range(depths[0])]
        last = page.details("slice", count - 1)["place"]
        assert (last["uri"], last["depth"]) == (tracks[-1]["uri"], depths[-1] - 1)
