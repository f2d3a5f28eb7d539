"""Boots Debian's kernel in QEMU, with virtio-gpu and without KVM, and brings back what `init` left."""

import lzma
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
MODULES = ("virtio_pci", "virtio_blk", "virtio_gpu", "gpu_sched")


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def kernel_package():
    """None if apt knows of none."""
    found = subprocess.run(["apt-cache", "depends", "linux-image-amd64"], capture_output=True, text=True).stdout
    return next(iter(re.findall(r"Depends: (linux-image-\S+)", found)), None)


def add_modules(names, paths, order):
    """Adds each module's code to `order`, after that of those it needs. One without a file is built in."""
    for name in (name.replace("-", "_") for name in names):
        if name in paths and name not in order:
            code = (lzma.decompress if paths[name].suffix == ".xz" else bytes)(paths[name].read_bytes())
            add_modules(re.search(rb"\0depends=([^\0]*)", code)[1].decode().split(","), paths, order)
            order[name] = code
    return order


def fetch(package, cache):
    """A folder with the kernel, its modules and BusyBox. Nothing is installed."""
    folder = cache / "-".join((package, *MODULES))
    if folder.is_dir():
        return folder
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as name:
        scratch = Path(name)
        output("apt-get", "download", package, "busybox-static", cwd=scratch)
        for archive in list(scratch.glob("*.deb")):
            output("dpkg", "-x", archive, scratch / "all")
        kept = scratch / "kept"
        (kept / "modules").mkdir(parents=True)
        shutil.copy(next(scratch.glob("all/boot/vmlinuz-*")), kept / "vmlinuz")
        shutil.copy(next(scratch.glob("all/**/bin/busybox")), kept)
        paths = {path.name.split(".")[0].replace("-", "_"): path for path in scratch.rglob("*.ko*")}
        order = add_modules(MODULES, paths, {})
        for module, code in order.items():
            (kept / "modules" / module).write_bytes(code)
        (kept / "modules/order").write_text("\n".join(order))
        kept.rename(folder)
    return folder


def make_initrd(parts, program, folder):
    root = folder / "root"
    for name in ("bin", "proc", "sys", "dev"):
        (root / name).mkdir(parents=True)
    shutil.copytree(parts / "modules", root / "modules")
    shutil.copy(parts / "busybox", root / "bin")
    shutil.copy(HERE / "init", root)
    shutil.copy(program, root / "bin/fenceline")
    output("cc", "-O1", "-pthread", HERE / "gpu_jobs.c", "-o", root / "bin/gpu_jobs")
    for library in set(re.findall(r"(/\S+) \(0x", output("ldd", program, root / "bin/gpu_jobs"))):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])
    with open(folder / "initrd", "wb") as initrd:
        names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
        subprocess.run([parts / "busybox", "cpio", "-o", "-H", "newc"], input=names.encode(), stdout=initrd, cwd=root,
                       check=True)
    return folder / "initrd"


def boot(parts, program, folder):
    """Returns the folder of results. The third CPU is possible but absent, as on many machines."""
    assert "libtracefs" in output("ldd", program), f"{program} was built without libtracefs"
    disk, console = folder / "disk", folder / "console.txt"
    with open(disk, "wb") as file:
        file.truncate(256 << 20)
    subprocess.run(["qemu-system-x86_64", "-accel", "tcg", "-smp", "2,maxcpus=3", "-m", "1024", "-nic", "none",
                    "-display", "none", "-vga", "none", "-no-reboot", "-serial", f"file:{console}",
                    "-device", "virtio-gpu-pci", "-drive", f"file={disk},format=raw,if=virtio",
                    "-kernel", parts / "vmlinuz", "-initrd", make_initrd(parts, program, folder),
                    "-append", "console=ttyS0 quiet panic=-1 no_timer_check cryptomgr.notests"],
                   stdin=subprocess.DEVNULL, check=True, timeout=900)
    with tarfile.open(disk) as archive:
        for member in archive:
            if member.isfile():
                (folder / Path(member.name).name).write_bytes(archive.extractfile(member).read())
    assert (folder / "finished").exists(), console.read_text(errors="replace")
    return folder
