#include "format/proto/walk.h"

/* After damage, reads start small again, so that a file that is damaged all over is not read many times. */
enum { FIRST_WINDOW = 4 << 10 };

/* A packet has a handful of fields, and their numbers are small. */
enum { MAX_PACKET_FIELDS = 64, MAX_PACKET_FIELD_NUMBER = 1 << 14 };

/* What a packet's fields say for its being one. */
struct evidence {
    size_t field_count;
    bool has_message, has_sequence;
};

/* False if no packet would have this field. */
static bool weigh_field(struct evidence *evidence, const struct wire_field *field)
{
    static const uint8_t usual_tags[] = {
        [1] = PACKET_FTRACE_EVENTS,  [2] = PACKET_PROCESS_TREE,    [3] = PACKET_TRUSTED_UID,
        [6] = PACKET_CLOCK_SNAPSHOT, [8] = PACKET_TIMESTAMP,       [10] = PACKET_SEQUENCE_ID,
        [12] = PACKET_INTERNED_DATA, [13] = PACKET_SEQUENCE_FLAGS,
    };
    uint32_t number = wire_number(field);
    evidence->has_message |= wire_type(field) == WIRE_BYTES;
    evidence->has_sequence |= field->tag == PACKET_SEQUENCE_ID;
    if (number < COUNT_OF(usual_tags) && usual_tags[number] && usual_tags[number] != field->tag)
        return false;
    return ++evidence->field_count <= MAX_PACKET_FIELDS && number < MAX_PACKET_FIELD_NUMBER &&
           (wire_type(field) == WIRE_VARINT || wire_type(field) == WIRE_BYTES);
}

/* Reads the head of the field at `*offset`, and moves past the head. */
static bool read_head(struct walk *walk, uint64_t *offset, struct wire_field *field)
{
    struct str bytes = input_cache_read(&walk->cache, *offset, WIRE_PADDING);
    const char *after = bytes.size ? wire_field_head(bytes.data, field) : NULL;
    if (!after || after > bytes.data + bytes.size)
        return false;
    *offset += (uint64_t)(after - bytes.data);
    return true;
}

static bool file_reaches(struct walk *walk, uint64_t offset)
{
    return input_size_up_to(walk->cache.input, offset) == offset;
}

/* The end of the packet at `offset`, or 0 unless its fields fill it exactly. Reads only their heads. */
static uint64_t sound_packet_end(struct walk *walk, uint64_t offset, struct evidence *evidence)
{
    struct wire_field field;
    *evidence = (struct evidence){0};
    if (!read_head(walk, &offset, &field) || field.tag != TRACE_PACKET || field.value > MAX_PACKET_BYTES)
        return 0;
    uint64_t end = offset + field.value;
    while (offset < end) {
        if (!read_head(walk, &offset, &field) || offset > end || !weigh_field(evidence, &field))
            return 0;
        uint64_t size = wire_type(&field) == WIRE_BYTES ? field.value : 0;
        if (size > end - offset)
            return 0;
        offset += size;
    }
    return file_reaches(walk, end) ? end : 0;
}

/* Strings and nested messages often pass for one packet, so what follows must agree. */
static bool is_plausible_packet(struct walk *walk, uint64_t offset)
{
    struct evidence first, second;
    uint64_t end = sound_packet_end(walk, offset, &first);
    if (!end || !first.has_message)
        return false;
    struct str after = input_cache_read(&walk->cache, end, 1);
    if (after.size == 0)
        return true;
    return after.data[0] == TRACE_PACKET && (first.has_sequence || sound_packet_end(walk, end, &second));
}

/* The offset of the first plausible packet from `offset` on, or else the file's size. Gives up past `limit`. */
static uint64_t find_packet(struct walk *walk, uint64_t offset, uint64_t limit)
{
    for (struct str bytes; offset < limit && (bytes = input_cache_read(&walk->cache, offset, 1)).size;) {
        const char *tag = memchr(bytes.data, TRACE_PACKET, bytes.size);
        offset += tag ? (size_t)(tag - bytes.data) : bytes.size;
        if (tag && is_plausible_packet(walk, offset))
            break;
        offset += tag != NULL;
    }
    return offset;
}

static bool runs_past_the_end(struct walk *walk, uint64_t offset)
{
    struct wire_field field;
    if (!read_head(walk, &offset, &field))
        return !file_reaches(walk, offset + WIRE_PADDING);
    return field.value <= MAX_PACKET_BYTES && !file_reaches(walk, offset + field.value);
}

/* Skips to the next plausible packet, and gives the survey what lies before it, to save what it can. */
static void skip_damage(struct walk *walk, struct survey *survey, struct problems *problems)
{
    uint64_t start = walk->offset, next = find_packet(walk, start + 1, UINT64_MAX);
    bool is_packet = survey->bytes.items[0] == TRACE_PACKET;
    bool is_cut = is_packet && !file_reaches(walk, next + 1) && runs_past_the_end(walk, start);
    problems_add(problems, is_cut ? PROBLEM_FILE_CUT_OFF : PROBLEM_PACKET_DAMAGED, 1, (int64_t)start);
    input_load(walk->cache.input, start, is_packet ? min_u64(next - start, MAX_PACKET_BYTES) : 0, &survey->bytes);
    survey->broken = true;
    walk->offset = next;
    walk->window = 0;
}

/* How many bytes at the window's start are whole packets that begin before `limit`. */
static size_t whole_packets(struct walk *walk, struct str window, uint64_t limit)
{
    struct wire trace = wire_of(window);
    const char *last = trace.at;
    struct str body;
    const char *stop = window.data + min_u64(limit - walk->offset, window.size);
    for (const char *start = trace.at; start < stop && next_packet(&trace, &body); start = trace.at)
        last = start;
    /* If no packet follows the last, it may be the last one's length that is wrong. */
    struct evidence evidence;
    if (!wire_is_done(&trace) && *trace.at != TRACE_PACKET &&
        !sound_packet_end(walk, walk->offset + (uint64_t)(last - window.data), &evidence))
        return (size_t)(last - window.data);
    return (size_t)(trace.at - window.data);
}

bool walk_next(struct walk *walk, uint64_t limit, struct survey *survey, struct problems *problems)
{
    walk->window = walk->offset ? min_u64(max_u64(walk->window * 2, FIRST_WINDOW), STRETCH_BYTES) : STRETCH_BYTES;
    struct str window = input_load(walk->cache.input, walk->offset, walk->window, &survey->bytes);
    if (window.size == 0)
        return false;
    survey->offset = walk->offset;
    survey->broken = false;
    survey->bytes.count = whole_packets(walk, window, limit);
    if (survey->bytes.count == 0) {
        struct evidence evidence;
        uint64_t end = sound_packet_end(walk, walk->offset, &evidence);
        if (!end || window.data[0] != TRACE_PACKET) {
            skip_damage(walk, survey, problems);
            return true;
        }
        input_load(walk->cache.input, walk->offset, end - walk->offset, &survey->bytes);
    }
    walk->offset += survey->bytes.count;
    return true;
}

/* Adds the packet that follows the survey's bytes, if it is sound. */
static void add_last_packet(struct walk *walk, struct survey *survey)
{
    struct evidence evidence;
    byte_buffer *bytes = &survey->bytes;
    uint64_t start = survey->offset + bytes->count, end = sound_packet_end(walk, start, &evidence);
    if (!end || input_cache_read(&walk->cache, start, 1).data[0] != TRACE_PACKET)
        return;
    vector_reserve(bytes, end - start + INPUT_PADDING);
    if (input_read(walk->cache.input, start, bytes->items + bytes->count, end - start) == end - start)
        bytes->count += end - start;
    memset(bytes->items + bytes->count, 0, INPUT_PADDING);
}

bool walk_guess(struct walk *walk, uint64_t from, uint64_t limit, struct survey *survey)
{
    survey->offset = walk->offset = from ? find_packet(walk, from, limit) : 0;
    survey->broken = false;
    if (walk->offset >= limit)
        return false;
    /* With one byte more, whole_packets() sees what follows a packet that ends at the limit. */
    struct str window = input_load(walk->cache.input, walk->offset, limit - walk->offset + 1, &survey->bytes);
    survey->bytes.count = whole_packets(walk, window, limit);
    if (walk->offset + survey->bytes.count < limit)
        add_last_packet(walk, survey);
    return survey->bytes.count > 0;
}

/* Tags and lengths are small numbers, so even a short packet has bytes that text has not. */
static bool is_text(struct str head)
{
    for (size_t i = 0; i < head.size; i++) {
        unsigned char byte = (unsigned char)head.data[i];
        if (byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t' && byte != '\033')
            return false;
    }
    return true;
}

static bool weigh_packet(struct str body, bool is_cut, struct evidence *evidence)
{
    *evidence = (struct evidence){0};
    struct wire wire = wire_of(body);
    struct wire_field field;
    while (wire_next(&wire, &field)) {
        if (!weigh_field(evidence, &field))
            return false;
    }
    if (is_cut && wire_cut_field(&wire, &field))
        return weigh_field(evidence, &field);
    return is_cut || wire_is_done(&wire);
}

/* A first packet that the head does not hold whole is most likely a bundle or compressed: see that it begins as one. */
static bool begins_as_packet(struct str body)
{
    struct wire wire = wire_of(body);
    struct wire_field field;
    while (wire_next(&wire, &field) && wire_type(&field) == WIRE_VARINT)
        continue;
    if (!wire_cut_field(&wire, &field) || field.value < 4)
        return false;
    if (field.tag == PACKET_FTRACE_EVENTS)
        return field.data[0] == BUNDLE_CPU || field.data[0] == BUNDLE_EVENT;
    return field.tag == PACKET_DEFLATED || field.tag == PACKET_ZSTD;
}

bool looks_like_trace(struct str head, bool is_all)
{
    enum { ENOUGH_PACKETS = 3, TRIED_PACKETS = 16, TEXT_SAMPLE = 4096 };
    if (head.size < 2 || head.data[0] != TRACE_PACKET)
        return false;
    struct wire trace = wire_of(head);
    struct evidence evidence;
    size_t sound = 0, unsound = 0, sequenced = 0;
    for (struct str body; sound + unsound < TRIED_PACKETS && next_packet(&trace, &body);) {
        bool is_sound = weigh_packet(body, false, &evidence);
        sound += is_sound && (evidence.has_message || evidence.has_sequence);
        sequenced += is_sound && evidence.has_message && evidence.has_sequence;
        unsound += !is_sound;
    }
    if (is_text((struct str){head.data, min_u64(head.size, TEXT_SAMPLE)}))
        return false;
    if (sound >= ENOUGH_PACKETS || sequenced || (sound && !unsound && wire_is_done(&trace)))
        return true;

    struct wire_field last;
    if (unsound || !wire_cut_field(&trace, &last) || last.tag != TRACE_PACKET ||
        !weigh_packet(wire_bytes(&last), true, &evidence))
        return false;
    return sound || begins_as_packet(wire_bytes(&last)) || (!is_all && evidence.has_sequence);
}
