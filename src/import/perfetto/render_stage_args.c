/* A render stage's extra data, and a compute kernel's name and launch, read from the packet when a query asks. */
#include <inttypes.h>
#include <stdio.h>

#include "import/perfetto/render_stage.h"

enum { INTERNED_VALUES = 29, INTERNED_KERNELS = 1000, INTERNED_ARG_NAMES = 1001 };
enum { KERNEL_NAME = 2, KERNEL_ARGS = 5 };
enum { LAUNCH_GRID = 1, LAUNCH_WORKGROUP = 2, LAUNCH_ARGS = 3 };
enum { COMPUTE_NAME_IID = 1, COMPUTE_NAME, COMPUTE_INT, COMPUTE_UINT, COMPUTE_REAL, COMPUTE_TEXT, COMPUTE_TEXT_IID };
enum { EXTRA_NAME = 1, EXTRA_VALUE };

static struct str interned_text(const struct stored_packet *packet, uint32_t field, uint64_t iid)
{
    return wire_get_bytes(stored_packet_interned(packet, field, iid), INTERNED_STRING_TEXT);
}

static bool visit_compute_arg(const struct stored_packet *packet, const struct fields *arg, struct arg_visitor visitor)
{
    struct str key = has_int(arg, COMPUTE_NAME_IID)
                         ? interned_text(packet, INTERNED_ARG_NAMES, int_of(arg, COMPUTE_NAME_IID))
                         : bytes_of(arg, COMPUTE_NAME);
    if (key.size == 0)
        return true;
    if (has_int(arg, COMPUTE_INT))
        return arg_visit_integer(visitor, key, ARG_INT, (int64_t)int_of(arg, COMPUTE_INT));
    if (has_int(arg, COMPUTE_UINT))
        return arg_visit_integer(visitor, key, ARG_UINT, (int64_t)int_of(arg, COMPUTE_UINT));
    if (has_int(arg, COMPUTE_REAL))
        return arg_visit_real(visitor, key, wire_real(int_of(arg, COMPUTE_REAL)));
    if (has_bytes(arg, COMPUTE_TEXT))
        return arg_visit_text(visitor, key, bytes_of(arg, COMPUTE_TEXT));
    struct str text = interned_text(packet, INTERNED_VALUES, int_of(arg, COMPUTE_TEXT_IID));
    return !has_int(arg, COMPUTE_TEXT_IID) || !text.data || arg_visit_text(visitor, key, text);
}

static bool visit_compute_args(const struct stored_packet *packet, struct repeated args, struct arg_visitor visitor)
{
    for (struct fields arg; next_message(&args, &arg);) {
        if (!visit_compute_arg(packet, &arg, visitor))
            return false;
    }
    return true;
}

static bool visit_kernel(const struct stored_packet *packet, uint64_t iid, struct arg_visitor visitor)
{
    static const char *const keys[] = {"kernel_name", "kernel_demangled_name", "arch"};
    struct str message = stored_packet_interned(packet, INTERNED_KERNELS, iid);
    struct fields kernel;
    fields_read(&kernel, message);
    for (unsigned i = 0; i < COUNT_OF(keys); i++) {
        if (has_bytes(&kernel, KERNEL_NAME + i) &&
            !arg_visit_text(visitor, str_from(keys[i]), bytes_of(&kernel, KERNEL_NAME + i)))
            return false;
    }
    return visit_compute_args(packet, repeated_in(message, KERNEL_ARGS), visitor);
}

static bool visit_launch(const struct stored_packet *packet, struct str launch, struct arg_visitor visitor)
{
    static const char *const keys[][3] = {
        [LAUNCH_GRID] = {"launch.grid_size.x", "launch.grid_size.y", "launch.grid_size.z"},
        [LAUNCH_WORKGROUP] = {"launch.workgroup_size.x", "launch.workgroup_size.y", "launch.workgroup_size.z"}};
    for (unsigned number = LAUNCH_GRID; number <= LAUNCH_WORKGROUP; number++) {
        struct fields size;
        fields_read(&size, wire_get_bytes(launch, WIRE_LEN(number)));
        for (unsigned axis = 0; axis < 3; axis++) {
            if (has_int(&size, axis + 1) &&
                !arg_visit_integer(visitor, str_from(keys[number][axis]), ARG_UINT, (uint32_t)int_of(&size, axis + 1)))
                return false;
        }
    }
    return visit_compute_args(packet, repeated_in(launch, LAUNCH_ARGS), visitor);
}

static bool visit_extra_datum(struct str message, struct arg_visitor visitor)
{
    struct fields datum;
    fields_read(&datum, message);
    struct arg arg = {bytes_of(&datum, EXTRA_NAME), has_bytes(&datum, EXTRA_VALUE) ? ARG_STRING : ARG_NULL,
                      .text = bytes_of(&datum, EXTRA_VALUE)};
    return visitor.visit(visitor.context, &arg);
}

static bool visit_pass_instance(uint64_t instance, struct arg_visitor visitor)
{
    char text[32];
    snprintf(text, sizeof(text), "rp:#%" PRIu64, instance);
    return arg_visit_text(visitor, STR("correlation_id"), str_from(text));
}

void read_render_stage_args(const struct stored_packet *packet, struct arg_visitor visitor)
{
    bool more = true;
    struct wire wire = wire_of(packet->payload);
    for (struct wire_field field; more && wire_next(&wire, &field);) {
        if (field.tag == WIRE_LEN(RENDER_EXTRA_DATA))
            more = visit_extra_datum(wire_bytes(&field), visitor);
        else if (field.tag == WIRE_INT(RENDER_KERNEL_IID))
            more = visit_kernel(packet, field.value, visitor);
        else if (field.tag == WIRE_LEN(RENDER_LAUNCH))
            more = visit_launch(packet, wire_bytes(&field), visitor);
        else if (field.tag == WIRE_INT(RENDER_PASS_INSTANCE) && field.value)
            more = visit_pass_instance(field.value, visitor);
    }
}
