"""The arguments of trace.dat's events, which come from the file's own formats."""

import pytest
from harness import query
from writers.dat import Dat

FUNCTION, CONSTANT = 0xC0001000, 0xC0900000


@pytest.fixture(params=[dict(), dict(order="big", long_size=4), dict(version=7, compression="zlib")], ids=str)
def trace(request):
    made = Dat(**request.param)
    made.symbols = {FUNCTION + 0x100: "later\t[module]", FUNCTION: "do_work"}
    return made


def arguments(path):
    return dict(query(path, "SELECT key, coalesce(int_value, string_value) "
                            "FROM ftrace_event JOIN args USING (arg_set_id)"))


def test_every_kind_of_field_is_an_argument(save, trace):
    trace.constants[CONSTANT] = 'say "hi"'
    trace.declare("test", "all", [
        "s8 tiny", "u16 small", "long wide", "u64 huge", "char comm[8]", "short pair[2]", "__data_loc char[] path",
        "__rel_loc char[] near", "__data_loc u32[] ids", "void * function", "void * nameless", "const char * what",
        "const char * user",
    ], '"%d%% %*d, %pS %ps", f(REC->tiny, ","), 3, REC->small, (void *)REC->function, REC->nameless')
    trace.cpu(0).event(1, 7, "all", -2, 65535, -5, 1 << 40, "comm", [-1, 2], "/bin/sh", "close", [4_000_000_000, 6],
                       FUNCTION + 0x104, 16, CONSTANT, 0x1234)
    assert arguments(save(trace.to_bytes())) == {
        "tiny": -2, "small": 65535, "wide": -5, "huge": 1 << 40, "comm": "comm", "pair[0]": -1, "pair[1]": 2,
        "path": "/bin/sh", "near": "close", "ids[0]": 4_000_000_000, "ids[1]": 6, "function": "later",
        "nameless": 16, "what": 'say "hi"', "user": 0x1234}


@pytest.mark.parametrize("depth", [2, 11])
def test_a_kernel_stack_has_as_many_callers_as_its_size_says(save, trace, depth):
    trace.declare("ftrace", "kernel_stack", ["int size", "unsigned long caller[8]"])
    record = trace.formats["kernel_stack"].record(7, [depth, [FUNCTION + 4] * 8])
    trace.cpu(0).record(1, record + trace.number(FUNCTION, trace.long_size) * 3)
    assert arguments(save(trace.to_bytes())) == {"size": depth, **{f"caller[{i}]": "do_work" for i in range(depth)}}


@pytest.mark.parametrize("info, names", [
    (f"# boot_id: 1\n{FUNCTION + 0x800000:x}\t[kernel]\nc5000000\tmodule\n", ["do_work", FUNCTION + 0x200000]),
    ("# Current\n", [FUNCTION + 0x800044, "in_module"])])
def test_a_buffer_from_the_last_boot_has_that_boots_addresses(save, trace, info, names):
    trace.symbols = {FUNCTION: "_text", FUNCTION + 0x40: "do_work", FUNCTION + 0x200000: "in_module\t[module]"}
    trace.options.append((24, f"boot_map:{info}\0".encode()))
    trace.declare("test", "calls", ["void * own", "void * other"], '"%ps %ps", REC->own, REC->other')
    trace.cpu(0).event(1, 7, "calls", FUNCTION + 0x800044, FUNCTION + 0x200000)
    assert arguments(save(trace.to_bytes())) == dict(zip(["own", "other"], names))


def test_bprint_is_formatted_as_the_kernel_would(save, trace):
    trace.constants[CONSTANT] = "%s|%5d|%-4s|%c%hd|%llx|%lu|%ps|%0*u|%.2s|%pI4|100%%\n"
    number = trace.number
    packed = (b"ab\0\0" + number(-7, 4) + b"x\0" + b"Z\0" + number(-3, 2) + b"\0\0" + number(0xABC << 32, 8)
              + number(9, trace.long_size) + number(FUNCTION, trace.long_size) + number(3, 4) + number(5, 4)
              + b"long\0" + b"192.0.2.1\0")
    trace.cpu(0).event(1, 7, "bprint", FUNCTION + 8, CONSTANT, packed)
    assert arguments(save(trace.to_bytes())) == {
        "ip": "do_work", "buf": "ab|   -7|x   |Z-3|abc00000000|9|do_work|005|lo|192.0.2.1|100%"}


def test_bprint_stops_where_its_record_does(save, trace):
    trace.constants[CONSTANT] = "a=%d b=%d c=%s"
    trace.cpu(0).event(1, 7, "bprint", FUNCTION, CONSTANT, [1])
    assert arguments(save(trace.to_bytes()))["buf"] == "a=1 b="


def test_bputs_is_not_formatted(save, trace):
    trace.constants[CONSTANT] = "50%d\tdone\n"
    trace.cpu(0).event(1, 7, "bputs", FUNCTION, CONSTANT)
    assert arguments(save(trace.to_bytes())) == {"ip": "do_work", "buf": "50%d\tdone"}


def test_bprint_without_its_format_shows_its_fields(save, trace):
    trace.cpu(0).event(1, 7, "bprint", FUNCTION, CONSTANT, [5])
    assert arguments(save(trace.to_bytes())) == {"ip": "do_work", "fmt": CONSTANT, "buf[0]": 5}


def test_markers_from_trace_printk_become_slices(save, trace):
    trace.constants |= {CONSTANT: "%c|%d|%s\n", CONSTANT + 16: "E\n", CONSTANT + 32: "C|D is %d\n"}
    cpu = trace.cpu(0).event(10, 7, "bprint", FUNCTION, CONSTANT, b"B\0\0\0" + trace.number(7, 4) + b"flip\0")
    cpu.event(20, 7, "bprint", FUNCTION, CONSTANT + 32, [1]).event(30, 7, "bputs", FUNCTION, CONSTANT + 16)
    path = save(trace.to_bytes())
    assert query(path, "SELECT ts, dur, name FROM slice") == [(10, 20, "flip")]
    assert query(path, "SELECT name FROM stats WHERE value > 0") == []
