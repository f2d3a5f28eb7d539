/* The names of GpuCounterDescriptor's MeasureUnits, by number. */
#pragma once

static const char *const measure_units[] = {
    "",    "bit", "Kb",  "Mb",  "Gb",  "Tb", "Pb", "B",  "KB", "MB",  "GB",        "TB",       "PB",         "Hz",
    "KHz", "MHz", "GHz", "THz", "PHz", "ns", "us", "ms", "s",  "min", "h",         "Vertex",   "Pixel",      "Triangle",
    "mW",  "W",   "kW",  "J",   "V",   "A",  "C",  "F",  "K",  "%",   "Primitive", "Fragment", "Instruction"};
