"""Lays out a machine's sysfs and proc as the kernel's documents describe them, for `record --root`."""

import os
from pathlib import Path


def put(folder, files):
    for name, value in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def change(path, value):
    """In one write, so that a reader who keeps the file open never finds it empty."""
    fd = os.open(path, os.O_WRONLY)
    os.write(fd, f"{value}\n".encode().ljust(os.fstat(fd).st_size, b"\n"))
    os.close(fd)


def fdinfo(driver, client, keys):
    lines = ["pos:\t0", "flags:\t02100002", "mnt_id:\t26", "ino:\t685", f"drm-driver:\t{driver}",
             f"drm-client-id:\t{client}", *(f"drm-{key}:\t{value}" for key, value in keys.items())]
    return "\n".join(lines)


class Machine:
    def __init__(self, root):
        self.root, self.cards = Path(root), 0
        (self.root / "proc").mkdir(parents=True)

    def device(self, driver, address, files=None, status="active"):
        bus = "pci" if address.count(":") == 2 else "platform"
        folder, bound = self.root / "sys/devices" / bus / address, self.root / "sys/bus" / bus / "drivers" / driver
        put(folder, {"power/runtime_status": status, **(files or {})})
        link(bound / address, folder)
        link(folder / "driver", bound)
        return folder

    def gpu(self, driver, address, files=None, card_files=None, renders=True, **options):
        """The first has card0 and renderD128."""
        folder = self.device(driver, address, files, **options)
        for node in [f"card{self.cards}"] + [f"renderD{128 + self.cards}"] * renders:
            link(folder / "drm" / node / "device", folder)
            link(self.root / "sys/class/drm" / node, folder / "drm" / node)
        put(folder / f"drm/card{self.cards}", card_files or {})
        self.cards += 1
        return folder

    def thermal_zone(self, number, name, millidegrees):
        put(self.root / f"sys/class/thermal/thermal_zone{number}", {"type": name, "temp": millidegrees})

    def process(self, pid, name, clients=None, other_files=3):
        """`clients` gives each descriptor's node and fdinfo. The process appears whole. Returns its fdinfo folder."""
        folder = self.root / f"new{pid}"
        put(folder, {"comm": name, "cmdline": f"{name}\0--flag\0"})
        for fd in range(other_files):
            link(folder / f"fd/{1000 + fd}", f"socket:[{fd}]")
        for fd, (node, text) in (clients or {}).items():
            link(folder / f"fd/{fd}", f"/dev/dri/{node}")
            put(folder, {f"fdinfo/{fd}": text})
        return folder.rename(self.root / f"proc/{pid}") / "fdinfo"

    def end(self, pid):
        (self.root / f"proc/{pid}").rename(self.root / f"ended{pid}")


AMDGPU = {
    "gpu_busy_percent": 37, "mem_busy_percent": 12, "mem_info_vram_used": 5 << 30, "mem_info_vis_vram_used": 1 << 20,
    "mem_info_gtt_used": 3 << 20,
    **{f"hwmon/hwmon4/{name}": value for name, value in {
        "name": "amdgpu", "freq1_input": 2100000000, "freq1_label": "sclk", "freq2_input": 1000000000,
        "freq2_label": "mclk", "power1_average": 187000000, "power1_label": "PPT", "power1_cap": 255000000,
        "in0_input": 875, "in0_label": "vddgfx", "temp1_input": 61000, "temp1_label": "edge", "temp1_crit": 100000,
        "temp2_input": 74500, "temp2_label": "junction"}.items()}}
I915_CARD = {"gt/gt0/rps_act_freq_mhz": 1300, "gt/gt0/rps_cur_freq_mhz": 1450, "gt/gt0/rc6_residency_ms": 5000,
             "gt_act_freq_mhz": 1300, "gt_cur_freq_mhz": 1450}
