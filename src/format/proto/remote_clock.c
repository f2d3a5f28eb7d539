/*
 * RemoteClockSync ties a guest's clock to its host's. The two read their clocks in turn, guest first, and each message
 * is taken to have been as long on its way as the reply.
 */
#include "format/proto/index.h"

enum { SYNC_EXCHANGE = WIRE_LEN(1), EXCHANGE_GUEST = WIRE_LEN(2), EXCHANGE_HOST = WIRE_LEN(3) };

/* The relay starts a round this often. Exchanges so far apart are no round trip. */
#define ROUND_NS (30 * NS_PER_SECOND)

struct exchange {
    int64_t guest_ts, host_ts; /* on the boot clocks; 0 if unknown */
};

static int64_t boot_time(struct str snapshot)
{
    struct wire wire = wire_of(snapshot);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == SNAPSHOT_CLOCK && wire_get_int(wire_bytes(&field), READING_CLOCK_ID) == CLOCK_NUMBER_BOOT) {
            uint64_t ts = wire_get_int(wire_bytes(&field), READING_TIMESTAMP);
            return ts <= TS_MAX ? (int64_t)ts : 0;
        }
    }
    return 0;
}

static bool is_round_trip(struct exchange first, struct exchange second)
{
    return first.guest_ts && first.host_ts && second.host_ts && second.guest_ts >= first.guest_ts &&
           second.guest_ts - first.guest_ts < ROUND_NS;
}

void index_add_remote_clock(struct proto_index *index, uint32_t sequence_id, struct str sync)
{
    struct exchange last = {0};
    __int128 sum = 0;
    int64_t count = 0, guest_ts = 0;
    struct wire wire = wire_of(sync);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag != SYNC_EXCHANGE)
            continue;
        struct str guest = wire_get_bytes(wire_bytes(&field), EXCHANGE_GUEST);
        struct exchange now = {boot_time(guest), boot_time(wire_get_bytes(wire_bytes(&field), EXCHANGE_HOST))};
        index_add_snapshot(index, sequence_id, guest);
        if (is_round_trip(last, now)) {
            /* Two round trips, one from each side, and in each the guest's lead. */
            sum += last.guest_ts + (now.guest_ts - last.guest_ts) / 2 - last.host_ts;
            sum += now.guest_ts - (int64_t)(((__int128)last.host_ts + now.host_ts) / 2);
            count += 2;
            guest_ts = now.guest_ts;
        }
        last = now;
    }
    if (count == 0)
        return;
    struct clock_reading pair[] = {{CLOCK_NUMBER_BOOT, guest_ts},
                                   {CLOCK_NUMBER_HOST_BOOT, (int64_t)(guest_ts - sum / count)}};
    clock_graph_add_snapshot(&index->clocks, pair, COUNT_OF(pair));
    index->knows_host_clock = true;
}
