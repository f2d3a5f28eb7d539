"""Writes trace.dat files, which trace-cmd reads too.

    trace = Dat(version=7, compression="zstd")
    trace.cpu(0).switch(1000, "idle", 0, "game", 7).print(2000, 7, "B|7|draw")
    path.write_bytes(trace.to_bytes())

For a large file, add events for one period of time and call repeat().
"""

import re
import subprocess
import zlib

DATE, CPUSTAT, BUFFER, TRACECLOCK, UNAME, OFFSET, CPUCOUNT, TSC2NSEC, BUFFER_TEXT = 1, 2, 3, 4, 5, 7, 8, 14, 22
PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31
PAGES_PER_BLOCK = 10
SIZES = {"char": 1, "u8": 1, "s8": 1, "short": 2, "u16": 2, "int": 4, "pid_t": 4, "u32": 4, "u64": 8, "s64": 8}
COMMON = ["unsigned short common_type", "unsigned char common_flags", "unsigned char common_preempt_count",
          "int common_pid"]


def switch_print_fmt(letters="SDTtXZPI", preempted="((0x0000003f | 0x00000040) + 1) << 1"):
    """The letters are those of bits 0, 1, and so on."""
    flags = ", ".join(f'{{ {1 << bit:#010x}, "{letter}" }}' for bit, letter in enumerate(letters))
    state = f"REC->prev_state & (({preempted}) - 1)"
    return ('"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d next_prio=%d", '
            f'REC->prev_comm, REC->prev_pid, REC->prev_prio, ({state}) ? __print_flags({state}, "|", {flags}) : "R", '
            f'REC->prev_state & ({preempted}) ? "+" : "", REC->next_comm, REC->next_pid, REC->next_prio')


class Field:
    """From a declaration such as "int pid", "char comm[16]", "char buf[]" or "__data_loc u32[] ids"."""

    def __init__(self, declaration, after, long_size):
        self.declaration = declaration
        kind, self.name, length = re.fullmatch(r"(.*) (\w+)(?:\[(\d*)\])?", declaration).groups()
        self.locator = kind.split()[0] if kind.startswith("__") else None
        base = kind.replace("[]", "").split()[-1]
        self.item_size = SIZES.get(base, long_size)
        self.signed = "unsigned" not in kind and base[0] not in "u*"
        alignment = 4 if self.locator else self.item_size
        self.size = 4 if self.locator else self.item_size * (1 if length is None else int(length or 0))
        self.offset = after + -after % alignment

    def line(self):
        return f"\tfield:{self.declaration};\toffset:{self.offset};\tsize:{self.size};\tsigned:{self.signed:d};\n"


class Format:
    def __init__(self, trace, number, system, name, declarations, print_fmt):
        self.trace, self.number, self.system, self.name, self.print_fmt = trace, number, system, name, print_fmt
        self.fields, self.size = [], 0
        for declaration in COMMON + declarations:
            self.fields.append(field := Field(declaration, self.size, trace.long_size))
            self.size = field.offset + field.size

    def text(self):
        common, own = ("".join(field.line() for field in part) for part in (self.fields[:4], self.fields[4:]))
        return f"name: {self.name}\nID: {self.number}\nformat:\n{common}\n{own}\nprint fmt: {self.print_fmt}\n".encode()

    def record(self, tid, values, flags=0):
        record = bytearray(self.size)
        for field, value in zip(self.fields, (self.number, flags, 0, tid, *values), strict=True):
            if isinstance(value, str):
                value = value.encode() + b"\0"
            elif not isinstance(value, bytes):
                items = value if isinstance(value, list) else [value]
                value = b"".join(self.trace.number(item, field.item_size) for item in items)
            if field.locator:
                start = len(record) - (field.offset + 4 if field.locator == "__rel_loc" else 0)
                record += value
                value = self.trace.number(len(value) << 16 | start, 4)
            value = value[:field.size] if field.size else value
            record[field.offset:field.offset + len(value)] = value
        return bytes(record) + bytes(-len(record) % 4)


class Cpu:
    """One CPU's ring buffer. Each call returns it, so calls chain."""

    def __init__(self, trace):
        self.trace = trace
        self.pages = []  # (time, the page after its time)
        self.body, self.start, self.ts, self.lost = b"", 0, 0, None

    def header(self, kind, delta):
        return self.trace.number(kind << 27 | delta if self.trace.order == "big" else delta << 5 | kind, 4)

    def time_record(self, kind, value):
        return self.header(kind, value % (1 << 27)) + self.trace.number(value >> 27, 4)

    def end_page(self):
        if self.body:
            trace = self.trace
            flags = 0 if self.lost is None else 3 << 30 if self.lost else 1 << 31
            page = trace.number(len(self.body) | flags, trace.long_size) + self.body
            page += trace.number(self.lost or 0, trace.long_size)
            self.pages.append((self.start, page.ljust(trace.page_size - 8, b"\0")))
            self.body, self.lost = b"", None
        return self

    def lose(self, count=0):
        """Events were lost before the next. With 0 the page does not say how many."""
        self.end_page().lost = count
        return self

    def record(self, ts, payload, absolute=False, discarded=False):
        trace = self.trace
        if len(self.body) + len(payload) + 24 + 2 * trace.long_size > trace.page_size:
            self.end_page()
        if not self.body:
            self.start = self.ts = ts
        delta, self.ts = ts - self.ts, ts
        if absolute:
            self.body, delta = self.body + self.time_record(TIME_STAMP, ts % (1 << 59)), 0
        elif delta >= 1 << 27:
            self.body, delta = self.body + self.time_record(TIME_EXTEND, delta), 0
        if discarded or len(payload) > 112:
            self.body += self.header(PADDING if discarded else 0, delta) + trace.number(len(payload) + 4, 4) + payload
        else:
            self.body += self.header(len(payload) // 4, delta) + payload
        return self

    def event(self, ts, tid, name, *values, flags=0, **options):
        return self.record(ts, self.trace.formats[name].record(tid, values, flags), **options)

    def switch(self, ts, prev_comm, prev_pid, next_comm, next_pid, state=1, prio=120):
        return self.event(ts, prev_pid, "sched_switch", prev_comm, prev_pid, prio, state, next_comm, next_pid, prio)

    def print(self, ts, tid, text, **options):
        return self.event(ts, tid, "print", 0, text + "\n", **options)

    def data(self):
        return b"".join(self.trace.number(ts, 8) + rest for ts, rest in self.end_page().pages)


class Dat:
    def __init__(self, version=6, compression="none", order="little", long_size=8, page_size=4096, release="6.1.0",
                 clock="local", user_long_size=None):
        self.version, self.compression, self.order, self.clock = version, compression, order, clock
        self.long_size, self.user_long_size, self.page_size = long_size, user_long_size or long_size, page_size
        self.formats, self.instances = {}, {"": {}}
        self.symbols, self.constants, self.comms = {}, {}, {}  # texts by address, by address and by tid
        self.options = [(UNAME, f"Linux box {release} riscv\0".encode())]
        self.latency_text = None
        self.instance_clocks = {}
        self.declare("ftrace", "print", ["unsigned long ip", "char buf[]"], '"%ps: %s", (void *)REC->ip, REC->buf')
        self.declare("ftrace", "bprint", ["unsigned long ip", "const char * fmt", "u32 buf[]"],
                     '"%ps: %s", (void *)REC->ip, REC->fmt')
        self.declare("ftrace", "bputs", ["unsigned long ip", "const char * str"],
                     '"%ps: %s", (void *)REC->ip, REC->str')
        self.declare_switch(switch_print_fmt())

    def declare(self, system, name, declarations, print_fmt='""'):
        number = self.formats[name].number if name in self.formats else len(self.formats) + 1
        self.formats[name] = Format(self, number, system, name, declarations, print_fmt)

    def declare_switch(self, print_fmt, system="sched"):
        self.declare(system, "sched_switch", ["char prev_comm[16]", "pid_t prev_pid", "int prev_prio",
                                              "long prev_state", "char next_comm[16]", "pid_t next_pid",
                                              "int next_prio"], print_fmt)

    def cpu(self, number, instance=""):
        cpus = self.instances.setdefault(instance, {})
        return cpus.get(number) or cpus.setdefault(number, Cpu(self))

    def repeat(self, times, period):
        """Makes all events so far happen `times` times, `period` nanoseconds apart."""
        for cpus in self.instances.values():
            for cpu in cpus.values():
                cpu.pages = [(ts + turn * period, rest) for turn in range(times) for ts, rest in cpu.end_page().pages]

    def number(self, value, size):
        return (value % (1 << 8 * size)).to_bytes(size, self.order)

    def counted(self, content, size):
        return self.number(len(content), size) + content

    def option(self, number, content):
        return self.number(number, 2) + self.counted(content, 4)

    def clock_of(self, instance):
        return self.instance_clocks.get(instance, self.clock)

    def cpu_count(self):
        return 1 + max((number for cpus in self.instances.values() for number in cpus), default=0)

    def descriptions(self):
        """The six parts that come before the events."""
        def formats(system):
            texts = [self.counted(each.text(), 8) for each in self.formats.values() if each.system == system]
            return self.number(len(texts), 4) + b"".join(texts)

        def lines(texts, size):
            return self.counted("".join(text + "\n" for text in texts).encode(), size)

        start = 8 + self.long_size
        page = [("u64 timestamp", 0, 8), ("local_t commit", 8, self.long_size), ("int overwrite", 8, 1),
                ("char data", start, self.page_size - start)]
        systems = sorted({each.system for each in self.formats.values()} - {"ftrace"})
        escapes = str.maketrans({"\n": "\\n", "\t": "\\t", '"': '\\"'})
        return [
            b"header_page\0" + lines((f"\tfield: {n};\toffset:{o};\tsize:{s};\tsigned:0;" for n, o, s in page), 8)
            + b"header_event\0" + lines(["\ttype_len : 5 bits", "\ttime_delta : 27 bits"], 8),
            formats("ftrace"),
            self.number(len(systems), 4) + b"".join(name.encode() + b"\0" + formats(name) for name in systems),
            lines((f"{address:016x} T {name}" for address, name in self.symbols.items()), 4),
            lines((f'{address:#x} : "{text.translate(escapes)}"' for address, text in self.constants.items()), 4),
            lines((f"{tid} {comm}" for tid, comm in self.comms.items()), 8)]

    def align(self, file):
        file += bytes(-len(file) % self.page_size)

    def patch(self, file, at, value):
        file[at:at + 8] = self.number(value, 8)

    def write_v6(self, file):
        file += b"".join(self.descriptions()) + self.number(self.cpu_count(), 4) + b"options  \0"
        file += b"".join(self.option(*option) for option in [*self.options, (TRACECLOCK, b"")])
        links = {}
        for name in list(self.instances)[1:]:
            links[name] = len(file) + 6
            file += self.option(BUFFER, bytes(8) + name.encode() + b"\0")
        file += bytes(2)
        if self.latency_text:
            file += b"latency  \0" + self.latency_text
            return
        for name, cpus in self.instances.items():
            if name:
                self.patch(file, links[name], len(file))
            table = len(file) + 10
            file += b"flyrecord\0" + bytes(16 * self.cpu_count())
            file += self.counted(f"[{self.clock_of(name)}]\n".encode(), 8)
            self.align(file)
            for number in range(self.cpu_count()):
                data = cpus[number].data() if number in cpus else b""
                self.patch(file, table + 16 * number, len(file))
                self.patch(file, table + 16 * number + 8, len(data))
                file += data

    def block(self, content):
        if self.compression == "zlib":
            packed = zlib.compress(content, 1)
        else:
            packed = subprocess.check_output(["zstd", "-1c", f"--stream-size={len(content)}"], input=content)
        return self.number(len(packed), 4) + self.number(len(content), 4) + packed

    def section(self, number, content, compressed):
        return self.number(number, 2) + self.number(compressed, 2) + bytes(4) + self.counted(content, 8)

    def write_buffer(self, file, name, cpus):
        """Returns the option that describes it."""
        start, table, compressed = len(file), b"", self.compression != "none"
        head = self.number(start, 8) + f"{name}\0{self.clock_of(name)}\0".encode()
        if self.latency_text:
            file += self.section(BUFFER_TEXT, self.latency_text, False)
            return BUFFER_TEXT, head
        file += self.section(BUFFER, b"", compressed)
        for number, cpu in sorted(cpus.items()):
            self.align(file)
            offset, data, step = len(file), cpu.data(), PAGES_PER_BLOCK * self.page_size
            if compressed:
                blocks = [self.block(data[at:at + step]) for at in range(0, len(data), step)]
                file += self.number(len(blocks), 4)
                data = b"".join(blocks)
            table += self.number(number, 4) + self.number(offset, 8) + self.number(len(data), 8)
            file += data
        self.patch(file, start + 8, len(file) - start - 16)
        return BUFFER, head + self.number(self.page_size, 4) + self.number(len(cpus), 4) + table

    def write_options(self, file, link, options):
        """Returns the place of the link to the next section of options."""
        self.patch(file, link, len(file))
        file += self.section(0, b"".join(self.option(*option) for option in [*options, (0, bytes(8))]), False)
        return len(file) - 8

    def write_v7(self, file):
        compressed = self.compression != "none"
        file += self.compression.encode() + (b"\0001\0" if compressed else b"\0\0") + bytes(8)
        link, options = len(file) - 8, [*self.options, (CPUCOUNT, self.number(self.cpu_count(), 4))]
        for number, content in enumerate(self.descriptions(), 16):
            options.append((number, self.number(len(file), 8)))
            file += self.section(number, self.block(content) if compressed else content, compressed)
        link = self.write_options(file, link, options)
        for name, cpus in self.instances.items():
            link = self.write_options(file, link, [self.write_buffer(file, name, cpus)])
        file += self.section(15, b"\0", False)  # the sections' descriptions

    def to_bytes(self):
        file = bytearray(b"\x17\x08\x44tracing%d\0" % self.version)
        file += bytes([self.order == "big", self.user_long_size]) + self.number(self.page_size, 4)
        (self.write_v6 if self.version == 6 else self.write_v7)(file)
        return bytes(file)
