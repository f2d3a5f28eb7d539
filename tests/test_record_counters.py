"""`record`'s counters, on sysfs and proc trees of our own and a mock NVML. Tests wait for reads, never for time."""

import ctypes
import os
import select
import subprocess
import time
from contextlib import contextmanager

import pytest
from harness import BINARY, problems, query, report, run
from vulkan_runs import lavapipe, mock, scenarios
from writers import gpu_data
from writers.machine import AMDGPU, I915_CARD, Machine, change, fdinfo, put
from writers.proto import bundle, generic

LIBC = ctypes.CDLL(None)
IN_ACCESS = 1
AMD, INTEL, NVIDIA = "0000:03:00.0", "0000:00:02.0", "0000:01:00.0"
ONLY_COUNTERS = ("record", "--no-kernel", "--no-vulkan")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "root")


@contextmanager
def watching(*paths):
    """Yields a function that waits until one of the files is read, and returns whether one was."""
    fd = LIBC.inotify_init1(os.O_CLOEXEC)
    assert fd >= 0 and all(LIBC.inotify_add_watch(fd, bytes(path), IN_ACCESS) >= 0 for path in paths)
    try:
        yield lambda seconds=60: bool(select.select([fd], [], [], seconds)[0] and os.read(fd, 65536))
    finally:
        os.close(fd)


def await_reads(path, count=3):
    """By the third, a whole round has begun and ended since the call."""
    with watching(path) as was_read:
        assert all(was_read() for _ in range(count))


def step(path, value):
    change(path, value)
    await_reads(path)


@contextmanager
def recording(machine, *arguments, env=None, warning=""):
    trace = machine.root.parent / "recorded.pftrace"
    command = [BINARY, *ONLY_COUNTERS, "--no-report", "--root", machine.root, "-o", trace, *arguments, "--", "sh", "-c",
               "echo ready; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          env={**os.environ, **(env or {})}) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        yield trace
        errors = recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 0, errors
    assert warning in errors if warning else "GPU" not in errors
    assert problems(trace) == {}


def record(machine, **options):
    with recording(machine, **options) as trace:
        return trace


def changes(trace, tracks="gpu_counter_track", where="1"):
    """Each counter's successive values, by its name and unit."""
    found = {}
    for name, unit, value in query(trace, f"""SELECT t.name, t.unit, value FROM counter JOIN {tracks} t
                                              ON t.id = track_id WHERE {where} ORDER BY ts"""):
        values = found.setdefault(f"{name} [{unit}]", [])
        value = None if value is None else round(value, 6)
        if values[-1:] != [value]:
            values.append(value)
    return found


def of_process(trace, pid):
    return changes(trace, "process_counter_track", f"upid IN (SELECT upid FROM process WHERE pid = {pid})")


def integral(trace, name, pid=None):
    """The counter's values times their durations in nanoseconds."""
    tracks = f"process_counter_track t JOIN process USING (upid) WHERE pid = {pid} AND" if pid else \
        "gpu_counter_track t WHERE"
    return query(trace, f"""SELECT total(value * dur) FROM counter_span
                            WHERE track_id IN (SELECT t.id FROM {tracks} t.name = '{name}')""")[0][0]


def busy_ns(trace, name, pid=None):
    return round(integral(trace, name, pid) / 100)


def listing(machine, env=None):
    return run(*ONLY_COUNTERS, "--list", "--root", machine.root, env={**os.environ, **(env or {})}).stdout


def test_amdgpu_files_become_counters_in_their_units(machine):
    machine.gpu("simple-framebuffer", "simple-framebuffer.0", renders=False)
    machine.gpu("amdgpu", AMD, AMDGPU)
    trace = record(machine)
    assert query(trace, "SELECT gpu, name, driver, vendor, pci_bdf FROM gpu") == [(0, AMD, "amdgpu", "AMD", AMD)]
    assert changes(trace) == {
        "gpufreq [kHz]": [2100000], "Memory frequency [MHz]": [1000], "Busy [%]": [37], "Memory busy [%]": [12],
        "VRAM used [B]": [5 << 30], "Visible VRAM used [B]": [1 << 20], "GTT used [B]": [3 << 20],
        "Average power (PPT) [W]": [187], "Voltage (vddgfx) [V]": [0.875], "Temperature (edge) [C]": [61],
        "Temperature (junction) [C]": [74.5]}
    assert query(trace, """SELECT count(*) FROM gpu_counter_group JOIN gpu_counter_track t ON t.id = track_id
                           WHERE (group_id = 5) = (unit = 'B')""") == [(10,)]


def test_changes_are_followed_and_an_unreadable_value_is_unknown(machine):
    gpu = machine.gpu("amdgpu", AMD, {**AMDGPU, "mem_busy_percent": "N/A"})
    with recording(machine, warning="readings failed") as trace:
        for value in (99, "", 5):
            step(gpu / "gpu_busy_percent", value)
        step(gpu / "hwmon/hwmon4/freq1_input", 500000000)
    found = changes(trace)
    assert found["Busy [%]"] == [37, 99, None, 5] and "Memory busy [%]" not in found
    assert sorted(level["khz"] for level in report(trace)["gpus"][0]["frequency"]) == [500000, 2100000]


def test_a_suspended_gpu_is_left_alone_until_it_wakes(machine):
    gpu = machine.gpu("amdgpu", AMD, AMDGPU, status="suspended")
    info = machine.process(10, "game", {5: ("renderD128", fdinfo("amdgpu", 1, {"memory-vram": "4 KiB"}))}) / "5"
    sensors = [gpu / name for name in AMDGPU if not name.endswith(("label", "name"))]
    status = gpu / "power/runtime_status"
    with watching(info, *sensors) as was_read:
        assert "suspended now" in listing(machine)
        with recording(machine) as trace:
            await_reads(status, 12)
            assert not was_read(0)
            change(status, "active")
            await_reads(info)
            step(status, "suspending")
    found = changes(trace)
    assert (found["Awake []"], found["gpufreq [kHz]"], found["Busy [%]"]) == ([0, 1, 0], [0, 2100000, 0], [37, None])
    assert of_process(trace, 10) == {"GPU 0 vram memory [bytes]": [4096]}


@pytest.mark.parametrize("card", [I915_CARD, {"gt_act_freq_mhz": 1300, "gt_cur_freq_mhz": 1450,
                                              "power/rc6_residency_ms": 5000}])
def test_i915_gives_its_actual_clock_and_rates_of_its_totals(machine, card):
    gpu = machine.gpu("i915", INTEL, {"hwmon/hwmon2/energy1_input": 7000000}, card)
    with recording(machine) as trace:
        step(gpu / "drm/card0" / next(name for name in card if "rc6" in name), 5001)
        for microjoules in (9000000, 100, 500100):  # the total starts afresh, as after a reset
            step(gpu / "hwmon/hwmon2/energy1_input", microjoules)
    found = changes(trace)
    assert (found["gpufreq [kHz]"], found["Requested frequency [MHz]"]) == ([1300000], [1450])
    assert busy_ns(trace, "Idle") == 1000000
    assert integral(trace, "Power") / 1e9 == pytest.approx(2 + 0.5) and None in found["Power [W]"]


def test_xe_takes_the_first_gt_for_the_gpus_clock_and_shares_from_total_cycles(machine):
    def text(cycles, total):
        return fdinfo("xe", 3, {"total-vram0": "9 MiB", "resident-vram0": "2 MiB", "cycles-vcs": cycles,
                                "total-cycles-vcs": total, "engine-capacity-vcs": 2})

    machine.gpu("xe", INTEL, {"tile0/gt0/freq0/act_freq": 2000, "tile0/gt1/freq0/act_freq": 900})
    info = machine.process(10, "player", {5: ("renderD128", text(7000, 50000))}) / "5"
    with recording(machine) as trace:
        step(info, text(7600, 51000))
    assert changes(trace, where="value") == {
        "gpufreq [kHz]": [2000000], "Frequency (gt1) [MHz]": [900], "vcs busy [%]": [30], "vram0 memory [B]": [2 << 20]}
    assert of_process(trace, 10) == {"GPU 0 vcs busy [%]": [30, 0], "GPU 0 vram0 memory [bytes]": [2 << 20]}


@pytest.mark.parametrize("driver", ["panfrost", "panthor", "lima", "msm"])
def test_a_devfreq_gpu_gives_its_clock_and_thermal_zone(machine, driver):
    files = {"devfreq/3d00000.gpu/cur_freq": 800000000}
    if driver == "msm":
        machine.gpu("msm_dpu", "ae01000.display-controller")
        machine.device("adreno", "3d00000.gpu", files)
    else:
        machine.gpu(driver, "3d00000.gpu", files)
    machine.thermal_zone(0, "cpu-thermal", 70000)
    machine.thermal_zone(1, "gpu-thermal", -2500)
    trace = record(machine)
    assert query(trace, "SELECT driver, pci_bdf FROM gpu") == [(driver, None)]
    assert changes(trace) == {"gpufreq [kHz]": [800000], "Temperature (gpu-thermal) [C]": [-2.5]}


def test_an_exynos_gpus_thermal_zone_goes_by_the_name_g3d(machine):
    machine.gpu("panfrost", "14ac0000.gpu")
    machine.thermal_zone(0, "g3d-thermal", 48000)
    assert changes(record(machine)) == {"Temperature (g3d-thermal) [C]": [48]}


@pytest.mark.parametrize("files, offer", [
    ({}, "frequency"), ({"profiling": 3}, "frequency, utilisation, memory, engine time by process, memory by process")])
def test_panthor_is_listed_with_usage_by_process_only_in_kernels_that_can_profile(machine, files, offer):
    machine.gpu("panthor", "fb000000.gpu", {"devfreq/fb000000.gpu/cur_freq": 1, **files})
    assert f"fb000000.gpu: {offer} no " in " ".join(listing(machine).split())


def test_kgsl_is_found_without_drm(machine):
    put(machine.root / "sys/class/kgsl", {"kgsl-3d0/gpuclk": 585000000, "kgsl-3d0/gpu_busy_percentage": "42 %",
                                          "kgsl-3d0/gpu_model": "Adreno640v2", "kgsl/page_alloc": 8192})
    trace = record(machine)
    assert query(trace, "SELECT name, driver FROM gpu") == [("Adreno640v2", "kgsl")]
    assert changes(trace) == {"gpufreq [kHz]": [585000], "Busy [%]": [42], "Memory used [B]": [8192]}


@pytest.mark.parametrize("profiling", [0, 1])
def test_panfrost_has_engine_time_and_cycles_only_while_it_profiles(machine, profiling):
    def text(count):
        return fdinfo("panfrost", 1, {"engine-fragment": f"{count} ns", "cycles-fragment": 2 * count,
                                      "maxfreq-fragment": "800 MHz", "total-memory": "3 MiB"})

    machine.gpu("panfrost", "fb000000.gpu", {"profiling": profiling})
    info = machine.process(10, "game", {5: ("renderD128", text(100))}) / "5"
    with recording(machine, warning="" if profiling else "echo 1 | sudo tee") as trace:
        step(info, text(100 + 4000 * profiling))
    assert ("fragment busy [%]" in changes(trace)) == bool(profiling)
    assert busy_ns(trace, "GPU 0 fragment busy", 10) == 4000 * profiling
    assert round(integral(trace, "GPU 0 fragment cycles", 10) / 1e9) == 8000 * profiling
    assert of_process(trace, 10)["GPU 0 memory [bytes]"] == [3 << 20]


def gfx(client, ns, **more):
    return fdinfo("amdgpu", client, {"engine-gfx": f"{ns} ns", **{k.replace("_", "-"): v for k, v in more.items()}})


def test_engine_time_survives_steps_back_and_counts_capacity_and_late_engines(machine):
    machine.gpu("amdgpu", AMD)
    info = machine.process(10, "game", {5: ("renderD128", gfx(1, 10 ** 12))}) / "5"
    with recording(machine) as trace:
        for more in (5000, 2000, 7000):
            step(info, gfx(1, 10 ** 12 + more))
        step(info, gfx(1, "junk", engine_dec="6000 ns", engine_capacity_dec=2, memory_gtt=f"{2 ** 62} MiB"))
    assert [busy_ns(trace, f"GPU 0 {engine} busy", 10) for engine in ("gfx", "dec")] == [7000, 3000]
    assert set(of_process(trace, 10)) == {"GPU 0 gfx busy [%]", "GPU 0 dec busy [%]"}
    assert query(trace, "SELECT min(value) FROM counter") == [(0,)]
    assert query(trace, "SELECT name FROM process WHERE pid = 10") == [("game",)]


def test_a_shared_client_counts_once_and_passes_to_its_heir(machine):
    machine.gpu("amdgpu", AMD)
    machine.gpu("amdgpu", "0000:04:00.0")
    shared = ("card0", gfx(1, 0, memory_vram="8 KiB", resident_vram="8 KiB"))
    broker, parent, child = (machine.process(pid, name, {5: shared, 6: shared})
                             for pid, name in ((1, "systemd-logind"), (10, "parent"), (20, "child")))
    other = machine.process(30, "other", {5: ("renderD128", gfx(2, 0)), 6: ("renderD129", gfx(1, 0))})

    def work(ns, reader):
        for folder in (broker, child, parent)[:2 + (reader == parent)]:
            for fd in "56":
                change(folder / fd, gfx(1, ns, memory_vram="8 KiB"))
        await_reads(reader / "5")

    with recording(machine) as trace:
        work(1000, parent)
        step(other / "5", gfx(2, 50))
        step(other / "6", gfx(1, 7))
        machine.end(10)
        await_reads(child / "5")
        work(1300, child)
    assert [busy_ns(trace, "GPU 0 gfx busy", pid) for pid in (1, 10, 20, 30)] == [0, 1000, 300, 50]
    assert busy_ns(trace, "GPU 1 gfx busy", 30) == 7 and busy_ns(trace, "gfx busy") == 1357
    assert changes(trace)["vram memory [B]"] == [8192]
    assert of_process(trace, 10)["GPU 0 vram memory [bytes]"] == [8192, 0]


def test_a_process_that_comes_later_is_found_and_a_reused_descriptor_starts_afresh(machine):
    machine.gpu("amdgpu", AMD)
    with recording(machine) as trace:
        info = machine.process(10, "game", {5: ("renderD128", gfx(1, 900))}) / "5"
        await_reads(info)
        for client, ns in ((1, 1000), (2, 50000), (2, 50020)):
            step(info, gfx(client, ns))
    assert busy_ns(trace, "GPU 0 gfx busy", 10) == 120


def test_an_inherited_descriptor_that_is_reused_becomes_a_client_of_its_own(machine):
    machine.gpu("amdgpu", AMD)
    machine.process(10, "parent", {5: ("renderD128", gfx(1, 0))})
    with recording(machine) as trace:
        info = machine.root / "proc/20/fdinfo/5"
        machine.process(20, "child", {5: ("renderD128", gfx(1, 0)), 6: ("renderD128", gfx(2, 0))})
        await_reads(info.with_name("6"))
        change(info, gfx(3, 0))
        await_reads(info, 4)
        step(info, gfx(3, 60))
    assert busy_ns(trace, "GPU 0 gfx busy", 20) == 60


def test_a_ring_keeps_steady_counters_after_their_first_samples_are_gone(machine):
    gpu = machine.gpu("amdgpu", AMD, AMDGPU)
    with recording(machine, "--ring", "400ms") as trace:
        step(gpu / "gpu_busy_percent", 1)
        await_reads(gpu / "gpu_busy_percent", 120)
    found = changes(trace)
    assert (found["Busy [%]"], found["gpufreq [kHz]"], found["VRAM used [B]"]) == ([1], [2100000], [5 << 30])


def test_the_list_says_what_each_gpu_has_and_lacks(machine):
    assert "found no GPU" in listing(machine)
    machine.gpu("amdgpu", AMD, AMDGPU)
    machine.gpu("i915", INTEL, card_files=I915_CARD)
    machine.gpu("panthor", "fb000000.gpu", {"profiling": 0})
    text = " ".join(listing(machine).split())
    assert f"GPU 0, amdgpu {AMD}: frequency, utilisation, memory, power, temperature, engine time by process" in text
    assert f"GPU 1, i915 {INTEL}: power, temperature" in text
    assert "echo 3 | sudo tee" in text


@pytest.fixture
def nvml(tmp_path):
    put(tmp_path, {"clock": 1980})
    return {"LD_LIBRARY_PATH": str(BINARY.parent / "tests/nvml"), "MOCK_NVML_CLOCK": str(tmp_path / "clock")}


@pytest.mark.parametrize("found_by", ["drm", "pci", "device node"])
def test_nvml_gives_what_the_gpu_supports_and_each_process_once(machine, nvml, tmp_path, found_by):
    if found_by == "device node":
        put(machine.root, {"dev/nvidiactl": ""})
    else:
        (machine.gpu if found_by == "drm" else machine.device)("nvidia", NVIDIA)
    with recording(machine, env=nvml) as trace:
        step(tmp_path / "clock", 210)
    assert query(trace, "SELECT name, vendor, pci_bdf FROM gpu") == [("Mock GPU", "NVIDIA", NVIDIA)]
    assert changes(trace) == {"gpufreq [kHz]": [1980000, 210000], "Memory frequency [MHz]": [7000], "Busy [%]": [81],
                              "Memory busy [%]": [27], "VRAM used [B]": [5 << 30], "Power [W]": [123.5]}
    assert [of_process(trace, pid) for pid in (500, 501, 539)] == [
        {"GPU 0 vram memory [bytes]": [500 << 10]}, {}, {"GPU 0 vram memory [bytes]": [539 << 10]}]


def test_nvml_is_not_started_while_the_gpu_sleeps(machine, nvml, tmp_path):
    status = machine.device("nvidia", NVIDIA, status="suspended") / "power/runtime_status"
    with watching(tmp_path / "clock") as was_read, recording(machine, env=nvml) as trace:
        await_reads(status, 12)
        assert not was_read(0)
        step(status, "active")
    assert changes(trace)["gpufreq [kHz]"] == [0, 1980000]


def test_nvml_that_cannot_start_says_why(machine, nvml):
    machine.device("nvidia", NVIDIA)
    broken = {**nvml, "MOCK_NVML_BROKEN": "1"}
    assert f"{NVIDIA}: temperature, engine time by process" in listing(machine, nvml)
    assert "Driver Not Loaded" in listing(machine, broken)
    assert changes(record(machine, env=broken, warning="Driver Not Loaded")) == {}


def with_jobs(trace, save, devices, *more):
    """Adds a job of 100 µs on each device, with its place as its context."""
    ts, events = query(trace, "SELECT min(ts) FROM counter")[0][0], []
    for context, device in enumerate(devices):
        fence = {"fence_context": context, "fence_seqno": 1}
        job = {"name": "gfx", "job_count": 0, "hw_job_count": 0, "dev": device, "client_id": 1, **fence}
        events += [(1000, "drm_sched_job_queue", job), (2000, "drm_sched_job_run", job),
                   (102000, "drm_sched_job_done", fence)]
    events.sort(key=lambda event: event[0])
    kernel = bundle(0, [generic(ts + at, name, **fields) for at, name, fields in events], sequence=900)
    return save(trace.read_bytes() + kernel + b"".join(write(ts) for write in more))


def test_jobs_stages_and_counters_of_one_gpu_share_its_row(machine, save, tmp_path):
    machine.gpu("i915", INTEL, card_files=I915_CARD)
    machine.gpu("amdgpu", AMD, AMDGPU)

    def stage(ts):
        return gpu_data.listed(["queue"], ["pass"], sequence=901) + \
            gpu_data.stage(ts + 10000, 50000, 0, 0, inline=True, more={11: 1}, sequence=901)

    trace = with_jobs(record(machine), save, [AMD, "0000:09:00.0"], stage)
    exported = tmp_path / "exported.pftrace"
    run("export", trace, "-o", exported)
    for path in (trace, exported):
        assert sorted(query(path, """
            SELECT gpu, pci_bdf, (SELECT context FROM gpu_job j WHERE j.ugpu = g.ugpu),
                   (SELECT max(value) FROM counter JOIN gpu_counter_track t ON t.id = track_id
                    WHERE t.ugpu = g.ugpu AND t.name = 'gpufreq') FROM gpu g""")) == [
            (0, INTEL, None, 1300000), (1, AMD, 0, 2100000), (2, "0000:09:00.0", 1, None)]
        assert query(path, "SELECT context FROM gpu_job_stage JOIN gpu_job j ON j.id = job_id") == [(0,)]


@pytest.mark.parametrize("drivers, expected", [(["amdgpu", "i915"], 1), (["i915", "amdgpu"], 0),
                                               (["amdgpu", "amdgpu"], 2)])
def test_events_without_an_address_go_to_the_only_gpu_of_their_driver(machine, save, drivers, expected):
    for number, driver in enumerate(drivers):
        machine.gpu(driver, f"0000:0{number}:00.0")
    request = {"dev": 7, "class": 0, "instance": 0, "ctx": 5, "seqno": 1, "tail": 0}
    recorded = record(machine)
    ts = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    moments = {"add": {}, "submit": {}, "in": {"prio": 0, "port": 0}, "out": {"completed": 1}}
    events = [generic(ts + 1000 * at, f"i915_request_{moment}", **request, **more)
              for at, (moment, more) in enumerate(moments.items())]
    trace = save(recorded.read_bytes() + bundle(0, events, sequence=900))
    assert query(trace, "SELECT gpu FROM gpu_job JOIN gpu USING (ugpu)") == [(expected,)]
    assert query(trace, "SELECT count(*) FROM gpu") == [(max(expected + 1, 2),)]


@pytest.mark.parametrize("bus, expected", [(3, (1, AMD)), (9, (3, None)), (0, (2, None)), ("software", (3, None))])
def test_the_layers_stages_go_to_the_gpu_at_their_devices_address(machine, tmp_path, bus, expected):
    for driver, address in (("i915", INTEL), ("amdgpu", AMD), ("panfrost", "fb000000.gpu")):
        machine.gpu(driver, address)
    driver = lavapipe() if bus == "software" else mock(pci_bus=bus)
    run("record", "--no-kernel", "--no-report", "--root", machine.root, "-o", tmp_path / "trace", "--",
        *scenarios("names"), env={**os.environ, **driver})
    assert query(tmp_path / "trace", "SELECT DISTINCT gpu, pci_bdf FROM gpu_job JOIN gpu USING (ugpu)") == [expected]


@pytest.mark.parametrize("card, clock, tracks", [
    (I915_CARD, 1300000, {"gpufreq": 1300000, "gpufreq (kernel)": 1450000}),
    ({"gt/gt0/rps_cur_freq_mhz": 1450}, 1450000, {"gpufreq": 1450000})])
def test_the_kernels_frequency_counts_only_if_there_are_no_samples(machine, save, tmp_path, card, clock, tracks):
    machine.gpu("i915", INTEL, card_files=card)
    recorded = record(machine)
    ts = query(recorded, "SELECT min(ts) FROM counter")[0][0]
    asked = [generic(ts + 1000, "intel_gpu_freq_change", freq=1450)]
    trace, exported = save(recorded.read_bytes() + bundle(0, asked, sequence=900)), tmp_path / "exported.pftrace"
    run("export", trace, "-o", exported)
    for path in (trace, exported):
        assert [level["khz"] for level in report(path)["gpus"][0]["frequency"]] == [clock]
        assert changes(path, where="t.unit = 'kHz'") == {f"{name} [kHz]": [khz] for name, khz in tracks.items()}


def test_the_report_gives_a_value_no_prefix_if_its_unit_has_one(machine):
    machine.gpu("amdgpu", AMD, AMDGPU)
    lines = [" ".join(line.split()) for line in run(record(machine)).stdout.splitlines()]
    assert "Memory frequency 1,000 1,000 1,000 MHz" in lines and "VRAM used 5.37 G 5.37 G 5.37 G B" in lines


def test_lost_events_name_the_recorders_own_option(machine):
    advice = query(record(machine), "SELECT advice FROM stats WHERE advice LIKE '% -b%'")
    assert advice and all("--buffer-kb" in text for (text,) in advice)
