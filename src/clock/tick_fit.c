/*
 * A sample's offset is its event's time less its reading's, at the nominal rate. Samples are split into epochs where
 * the offset jumps for good, and epochs into pieces, in each of which the drift is taken as steady. A piece's line is
 * the edge of its samples' lower convex hull that lies under their middle: of all the lines that no sample is below,
 * the one that makes them least late.
 */

#include "clock/tick_fit.h"

#include "base/sort.h"

#include <math.h>

#define MAX_DRIFT 1e-3   /* twice what the kernel may slew its clock by */
#define USUAL_DRIFT 5e-5 /* of a crystal */
#define LATEST_TS 0x1p62

enum {
    TIGHT_JUMP_NS = 250000,   /* a tight sample that is further off may have seen a jump */
    LOOSE_JUMP_NS = 20000000, /* drivers idle for longer than this before they cut the power */
    LOOK_AHEAD = 16,          /* so many samples in a row may be very late */
    PIECE_NS = 500000000,
    PIECE_WEIGHT = 32,
    TIGHT_SLOPE_NS = 20000000, /* over less time than these, the samples' scatter hides the drift */
    LOOSE_SLOPE_NS = 200000000,
};

static const unsigned weights[] = {[TICK_TIGHT] = 8, [TICK_LOOSE] = 1, [TICK_BOUND] = 0};

struct tick_sample {
    int64_t ts;
    uint64_t ticks;
    double offset; /* from that of its epoch's first */
    enum tick_sample_kind kind;
};

struct tick_epoch {
    int64_t ts, last_ts;
    uint64_t ticks; /* of its first sample */
    size_t first_piece, piece_count;
};

struct tick_piece {
    size_t first, end;         /* its samples */
    int64_t from_ts;           /* it serves from here to the next piece's */
    int64_t first_ts, last_ts; /* of its samples of the best kind, as are the next three */
    int64_t middle_ts;
    size_t best_count;
    enum tick_sample_kind best;
    bool has_slope;
    double slope, offset; /* at middle_ts */
    double error_ns;
};

void tick_fit_add(struct tick_fit *fit, int64_t ts, uint64_t ticks, enum tick_sample_kind kind)
{
    fit->is_wide |= ticks > UINT32_MAX;
    vector_push(&fit->samples, (struct tick_sample){.ts = ts, .ticks = ticks, .kind = kind});
}

static void sort_samples(struct tick_fit *fit)
{
    size_t count = fit->samples.count;
    int64_t *keys = NEW_ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = fit->samples.items[i].ts;
    uint32_t *order = sort_indexes(keys, count);
    struct tick_sample *sorted = NEW_ARRAY(struct tick_sample, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = fit->samples.items[order[i]];
    free(fit->samples.items);
    fit->samples.items = sorted;
    fit->samples.capacity = count;
    free(order);
    free(keys);
}

/* Of a 32-bit counter's many turns, this takes the one that gives the smallest offset. */
static double offset_in(const struct tick_fit *fit, const struct tick_epoch *epoch, int64_t ts, uint64_t ticks)
{
    double offset = (double)(ts - epoch->ts) - (double)(int64_t)(ticks - epoch->ticks) * fit->ns_per_tick;
    double turn = 0x1p32 * fit->ns_per_tick;
    return fit->is_wide || fabs(offset) < turn / 2 ? offset : remainder(offset, turn);
}

/* Epochs. The anchor is the sample so far that says most about the offset now. */

static double drift_between(const struct tick_sample *earlier, const struct tick_sample *later)
{
    return MAX_DRIFT * (double)(later->ts - earlier->ts);
}

static double lateness_allowed(const struct tick_sample *sample)
{
    return sample->kind == TICK_TIGHT ? TIGHT_JUMP_NS : LOOSE_JUMP_NS;
}

/* 1 if the sample's offset is too high to be of the anchor's epoch, -1 if too low, and else 0. */
static int compare_to_anchor(const struct tick_fit *fit, const struct tick_sample *anchor,
                             const struct tick_sample *sample)
{
    double step = offset_in(fit, vector_last(&fit->epochs), sample->ts, sample->ticks) - anchor->offset;
    double drift = drift_between(anchor, sample);
    return (step > drift + lateness_allowed(sample)) - (-step > drift + lateness_allowed(anchor));
}

/* A high sample was only late if one soon after it is back down. */
static bool has_jumped(const struct tick_fit *fit, const struct tick_sample *anchor, size_t index)
{
    const struct tick_sample *samples = fit->samples.items;
    int side = compare_to_anchor(fit, anchor, &samples[index]);
    if (side <= 0)
        return side < 0;
    for (size_t i = index + 1; i < min_u64(index + LOOK_AHEAD, fit->samples.count); i++) {
        struct tick_sample witness = samples[i];
        witness.kind = samples[index].kind;
        double fall = offset_in(fit, vector_last(&fit->epochs), samples[index].ts, samples[index].ticks) -
                      offset_in(fit, vector_last(&fit->epochs), witness.ts, witness.ticks);
        if (fall > drift_between(&samples[index], &witness) && compare_to_anchor(fit, anchor, &witness) == 0)
            return false;
    }
    return true;
}

/* Opens an epoch at this sample, sets its samples' offsets, and returns the index after its last. */
static size_t add_epoch(struct tick_fit *fit, size_t first)
{
    struct tick_sample *samples = fit->samples.items;
    const struct tick_sample *anchor = &samples[first];
    vector_push(&fit->epochs, (struct tick_epoch){anchor->ts, anchor->ts, anchor->ticks, fit->pieces.count});
    struct tick_epoch *epoch = vector_last(&fit->epochs);
    size_t end = first + 1;
    for (; end < fit->samples.count && !has_jumped(fit, anchor, end); end++) {
        struct tick_sample *sample = &samples[end];
        sample->offset = offset_in(fit, epoch, sample->ts, sample->ticks);
        epoch->last_ts = sample->ts;
        bool lower = sample->offset <= anchor->offset + drift_between(anchor, sample);
        if (lower && (sample->kind <= anchor->kind || sample->offset < anchor->offset))
            anchor = sample;
    }
    return end;
}

/* Pieces. */

static void add_piece(struct tick_fit *fit, size_t first, size_t end)
{
    const struct tick_sample *samples = fit->samples.items;
    struct tick_piece piece = {.first = first, .end = end, .best = TICK_BOUND};
    piece.from_ts = samples[first].ts - (first ? (samples[first].ts - samples[first - 1].ts) / 2 : 0);
    for (size_t i = first; i < end; i++)
        piece.best = samples[i].kind < piece.best ? samples[i].kind : piece.best;
    double sum = 0;
    for (size_t i = first; i < end; i++) {
        if (samples[i].kind != piece.best)
            continue;
        if (piece.best_count++ == 0)
            piece.first_ts = samples[i].ts;
        piece.last_ts = samples[i].ts;
        sum += (double)(samples[i].ts - piece.first_ts);
    }
    piece.middle_ts = piece.first_ts + (int64_t)(sum / (double)piece.best_count);
    vector_push(&fit->pieces, piece);
    vector_last(&fit->epochs)->piece_count++;
}

/* The index after the shortest stretch from `first` that is enough for a piece, or 0 if there is none. */
static size_t find_piece_end(const struct tick_sample *samples, size_t first, size_t end)
{
    size_t weight = 0;
    for (size_t i = first; i < end; i++) {
        if (weight >= PIECE_WEIGHT && samples[i].ts - samples[first].ts >= PIECE_NS)
            return i;
        weight += weights[samples[i].kind];
    }
    return weight >= PIECE_WEIGHT ? end : 0;
}

/* A remainder that is too little for a piece joins the last one. */
static void add_pieces(struct tick_fit *fit, size_t first, size_t end)
{
    size_t cut = find_piece_end(fit->samples.items, first, end);
    for (size_t next; cut && (next = find_piece_end(fit->samples.items, cut, end)); first = cut, cut = next)
        add_piece(fit, first, cut);
    add_piece(fit, first, end);
}

static bool is_below_chord(const struct tick_sample *left, const struct tick_sample *middle,
                           const struct tick_sample *right)
{
    return (middle->offset - left->offset) * (double)(right->ts - left->ts) <
           (right->offset - left->offset) * (double)(middle->ts - left->ts);
}

/* `hull` has room for the piece's samples. */
static void find_slope(const struct tick_sample *samples, struct tick_piece *piece, size_t *hull)
{
    bool tight = piece->best == TICK_TIGHT;
    if (piece->last_ts - piece->first_ts < (tight ? TIGHT_SLOPE_NS : LOOSE_SLOPE_NS) ||
        (!tight && piece->best_count < PIECE_WEIGHT / 2))
        return;
    size_t count = 0;
    for (size_t i = piece->first; i < piece->end; i++) {
        while (count >= 2 && !is_below_chord(&samples[hull[count - 2]], &samples[hull[count - 1]], &samples[i]))
            count--;
        hull[count++] = i;
    }
    for (size_t i = 1; i < count && !piece->has_slope; i++) {
        const struct tick_sample *left = &samples[hull[i - 1]], *right = &samples[hull[i]];
        if (right->ts < piece->middle_ts || right->ts == left->ts)
            continue;
        piece->slope =
            fmax(-MAX_DRIFT, fmin(MAX_DRIFT, (right->offset - left->offset) / (double)(right->ts - left->ts)));
        piece->has_slope = true;
    }
}

static double height_above(const struct tick_piece *piece, const struct tick_sample *sample)
{
    return sample->offset - piece->offset - piece->slope * (double)(sample->ts - piece->middle_ts);
}

/* Tight samples should all be on the line. Of loose ones it touches two, and the next shows how sharp their edge is. */
static double measure_error(const struct tick_sample *samples, const struct tick_piece *piece)
{
    double sum = 0, lowest[3] = {INFINITY, INFINITY, INFINITY};
    for (size_t i = piece->first; i < piece->end; i++) {
        if (samples[i].kind != piece->best)
            continue;
        double height = height_above(piece, &samples[i]);
        sum += height;
        for (size_t rank = 0; rank < COUNT_OF(lowest); rank++) {
            double higher = fmax(height, lowest[rank]);
            lowest[rank] = fmin(height, lowest[rank]);
            height = higher;
        }
    }
    if (piece->best == TICK_TIGHT)
        return sum / (double)piece->best_count;
    return piece->best == TICK_LOOSE && piece->best_count >= COUNT_OF(lowest) ? lowest[2] : TICK_ERROR_UNMEASURED_NS;
}

static void lower_line(const struct tick_sample *samples, struct tick_piece *piece)
{
    double lowest = INFINITY;
    for (size_t i = piece->first; i < piece->end; i++)
        lowest = fmin(lowest, height_above(piece, &samples[i]));
    piece->offset = lowest;
    piece->error_ns = measure_error(samples, piece);
}

void tick_fit_solve(struct tick_fit *fit, double hz)
{
    fit->ns_per_tick = NS_PER_SECOND / hz;
    if (fit->samples.count == 0)
        return;
    sort_samples(fit);
    for (size_t first = 0, end; first < fit->samples.count; first = end) {
        end = add_epoch(fit, first);
        add_pieces(fit, first, end);
    }
    size_t *hull = NEW_ARRAY(size_t, fit->samples.count);
    double slope = 0;
    for (size_t i = fit->pieces.count; i-- > 0;) {
        struct tick_piece *piece = &fit->pieces.items[i];
        find_slope(fit->samples.items, piece, hull);
        slope = piece->has_slope ? piece->slope : slope;
    }
    free(hull);
    /* A restart does not change the crystal, so a piece too short to show the drift takes an earlier one's. */
    vector_each(piece, &fit->pieces) {
        slope = piece->slope = piece->has_slope ? piece->slope : slope;
        lower_line(fit->samples.items, piece);
    }
    vector_free(&fit->samples);
}

/* Converting. */

/* The last epoch to begin by `ts`, or else the first. Between two, the one that puts the reading nearer to `ts`. */
static const struct tick_epoch *find_epoch(const struct tick_fit *fit, int64_t ts, uint64_t ticks)
{
    const struct tick_epoch *epoch = fit->epochs.items;
    for (size_t count = fit->epochs.count; count > 1; count -= count / 2)
        epoch += epoch[count / 2].ts <= ts ? count / 2 : 0;
    if (ts <= epoch->last_ts || epoch == vector_last(&fit->epochs))
        return epoch;
    return fabs(offset_in(fit, epoch + 1, ts, ticks)) < fabs(offset_in(fit, epoch, ts, ticks)) ? epoch + 1 : epoch;
}

static const struct tick_piece *find_piece(const struct tick_fit *fit, const struct tick_epoch *epoch, double ts)
{
    const struct tick_piece *piece = &fit->pieces.items[epoch->first_piece];
    for (size_t count = epoch->piece_count; count > 1; count -= count / 2) {
        size_t half = count / 2;
        piece += (double)piece[half].from_ts <= ts ? half : 0;
    }
    return piece;
}

bool tick_fit_convert(const struct tick_fit *fit, uint64_t ticks, int64_t near_ts, struct tick_time *time)
{
    if (fit->epochs.count == 0)
        return false;
    const struct tick_epoch *epoch = find_epoch(fit, near_ts, ticks);
    double offset = offset_in(fit, epoch, near_ts, ticks);
    /* The piece goes by the reading, so that all the jobs that share one give it the same time. */
    double rough_ts = (double)near_ts - offset + find_piece(fit, epoch, (double)near_ts)->offset;
    const struct tick_piece *piece = find_piece(fit, epoch, rough_ts);
    double ahead = (piece->offset + piece->slope * (double)(near_ts - piece->middle_ts) - offset) / (1 - piece->slope);
    if (fabs(ahead) >= LATEST_TS || (double)near_ts + ahead >= LATEST_TS)
        return false;
    time->ts = near_ts + llround(ahead);
    if (time->ts < 0)
        return false;
    int64_t outside = max_i64(0, max_i64(piece->first_ts - time->ts, time->ts - piece->last_ts));
    time->error_ns = (int64_t)fmin(LATEST_TS, ceil(piece->error_ns + fit->ns_per_tick + USUAL_DRIFT * (double)outside));
    return true;
}

double tick_fit_rate_error_ppm(const struct tick_fit *fit)
{
    double gained_ns = 0, measured_ns = 0;
    vector_each(piece, &fit->pieces) {
        double length_ns = piece->has_slope ? (double)(piece->last_ts - piece->first_ts) : 0;
        gained_ns -= piece->slope * length_ns;
        measured_ns += length_ns;
    }
    return measured_ns > 0 ? 1e6 * gained_ns / measured_ns : NAN;
}

void tick_fit_free(struct tick_fit *fit)
{
    vector_free(&fit->samples);
    vector_free(&fit->epochs);
    vector_free(&fit->pieces);
}
