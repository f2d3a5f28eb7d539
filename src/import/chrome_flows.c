/* Chrome's two ways of writing a flow: events of its own, and a bind_id on the slices that it joins. */
#include "import/chrome.h"
#include "model/flows.h"

void chrome_take_flow(struct chrome *chrome, const struct chrome_event *event, uint32_t track)
{
    if (!(event->flags & CHROME_HAS_ID)) {
        chrome_count(chrome, PROBLEM_JSON_FLOW_WITHOUT_ID, event);
        return;
    }
    struct machine *machine = chrome->machine;
    uint64_t scope =
        hash_pair((uint64_t)event->category << 32 | event->name, (uint64_t)event->id_scope << 32 | machine->file);
    if (event->flags & CHROME_ID_IS_LOCAL)
        scope = hash_pair(scope, (uint64_t)event->pid);
    struct flow_point point = {event->ts, event->id, scope, FLOW_BEGIN};
    if (event->phase != 's') {
        point.phase = event->phase == 't' ? FLOW_RELAY : FLOW_BRANCH;
        point.arg_set = arg_set_in_file(machine->file, json_flow_args_ref(event));
    }
    if (event->phase == 'f' && !(event->flags & CHROME_BINDS_ENCLOSING))
        point.slice = slices_next(machine->slices, track, event->ts);
    else
        point.slice = slices_enclosing(machine->slices, track, event->ts);
    flows_add(machine->store, &point);
}

void chrome_bind_flow(struct chrome *chrome, int64_t ts, uint64_t bind_id, unsigned flags, slice_handle slice)
{
    if (!(flags & (CHROME_FLOW_IN | CHROME_FLOW_OUT))) {
        problems_add(chrome->import->problems, PROBLEM_JSON_FLOW_WITHOUT_DIRECTION, 1, ts);
        return;
    }
    enum flow_phase phase = !(flags & CHROME_FLOW_IN) ? FLOW_BEGIN : flags & CHROME_FLOW_OUT ? FLOW_RELAY : FLOW_BRANCH;
    uint64_t scope = hash_pair(UINT64_MAX, chrome->machine->file);
    flows_add(chrome->machine->store, &(struct flow_point){ts, bind_id, scope, phase, slice});
}
