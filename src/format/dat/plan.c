#include "format/dat/plan.h"

#include "format/printk_marker.h"

static bool fits_kind(const struct dat_field *field, enum field_kind kind)
{
    if (kind == FIELD_NAME || kind == FIELD_TEXT)
        return field->is_text || field->is_text_pointer || (field->is_array && field->item_size == 1);
    return kind == FIELD_UNUSED || !field->is_array;
}

const struct dat_field *dat_find_declared(const struct dat_layout *layout, const struct event_field *declared)
{
    const struct dat_field *field = declared->name ? dat_layout_find(layout, str_from(declared->name)) : NULL;
    if ((!field || !fits_kind(field, declared->kind)) && declared->other_name)
        field = dat_layout_find(layout, str_from(declared->other_name));
    return field && fits_kind(field, declared->kind) ? field : NULL;
}

uint16_t dat_find_type(const struct event_catalog *catalog, struct str system, const struct dat_layout *layout)
{
    uint16_t best = EVENT_UNDECLARED;
    size_t most_found = 0;
    for (uint16_t number = EVENT_FIRST_DECLARED; number < catalog->count; number++) {
        const struct event_type *type = catalog->types[number];
        if (!str_equal(layout->name, str_from(type->name)))
            continue;
        if (type->system && str_equal(system, str_from(type->system)))
            return number;
        size_t found = 0;
        for (size_t i = 0; i < type->field_count; i++)
            found += dat_find_declared(layout, &type->fields[i]) != NULL;
        if (found > most_found && 2 * found > type->field_count) {
            best = number;
            most_found = found;
        }
    }
    return best;
}

static void add_step(struct dat_plan *plan, const struct dat_field *field, enum field_kind kind, unsigned index)
{
    if (kind == FIELD_INT || kind == FIELD_POINTER) {
        uint64_t top_bit = UINT64_C(1) << (8 * field->size - 1);
        plan->integers[plan->integer_count++] = (struct plan_integer){
            .mask = top_bit | (top_bit - 1),
            .sign_bit = field->is_signed && kind == FIELD_INT ? top_bit : 0,
            .offset = field->offset,
            .index = (uint8_t)index,
            .size = (uint8_t)field->size,
        };
        plan->present |= 1U << index;
    } else if (kind == FIELD_NAME && field->place == PLACE_FIXED && field->size == STRING_SHORT) {
        plan->comms[plan->comm_count++] = (struct plan_comm){field->offset, index};
        plan->present |= 1U << index;
    } else {
        plan->others[plan->other_count++] = (struct plan_other){field, kind, index};
    }
    plan->min_size = (uint32_t)max_u64(plan->min_size, field->offset + field->size);
    if (kind == FIELD_TASK_STATE)
        plan->has_states = print_fmt_task_states(plan->layout.print_fmt, &plan->states);
}

static void find_shape(struct dat_plan *plan, unsigned long_size)
{
    struct dat_field *caller = dat_layout_find(&plan->layout, STR("caller"));
    if (str_equal(plan->layout.name, STR("bprint"))) {
        plan->shape = SHAPE_BPRINT;
    } else if (str_equal(plan->layout.name, STR("bputs"))) {
        plan->shape = SHAPE_BPUTS;
    } else if (caller && str_equal(plan->layout.name, STR("kernel_stack"))) {
        /* It claims eight callers or none, and has as many as its `size` says. */
        plan->shape = SHAPE_KERNEL_STACK;
        caller->place = PLACE_TAIL;
        caller->is_array = caller->is_symbol = true;
        caller->item_size = (uint8_t)long_size;
    } else if (caller && caller->is_array && str_equal(plan->layout.name, STR("user_stack"))) {
        /* Some kernels declare these as chars. */
        caller->is_text = false;
        caller->is_pointer = true;
        caller->item_size = (uint8_t)long_size;
    }
}

void dat_plan_make(struct dat_plan *plan, const struct dat_container *dat, struct dat_format_file file)
{
    dat_layout_parse(&plan->layout, file, dat->long_size);
    if (str_equal(file.system, STR("ftrace")))
        find_shape(plan, dat->long_size);
    plan->name = string_pool_intern(dat->file->strings, plan->layout.name);
    plan->type = dat_find_type(dat->file->catalog, file.system, &plan->layout);
    plan->min_size = RECORD_COMMON_BYTES;
    if (!plan->type && (plan->shape == SHAPE_BPRINT || plan->shape == SHAPE_BPUTS))
        plan->marker_type = printk_marker_type(dat->file->catalog);

    const struct event_type *type = dat->file->catalog->types[plan->type];
    plan->field_count = (uint8_t)type->field_count;
    for (unsigned index = 0; index < type->field_count; index++) {
        const struct dat_field *field = dat_find_declared(&plan->layout, &type->fields[index]);
        if (field && type->fields[index].kind != FIELD_UNUSED)
            add_step(plan, field, type->fields[index].kind, index);
    }
}

void dat_plan_free(struct dat_plan *plan)
{
    if (plan)
        vector_free(&plan->layout.fields);
    free(plan);
}
