/* A frame's arguments, with the keys and words that Perfetto's users query for. */
#include "import/perfetto/frame_timeline.h"

enum {
    JANK_NONE = 1 << 0,
    JANK_SCHEDULING = 1 << 1,
    JANK_PREDICTION = 1 << 2,
    JANK_DISPLAY_HAL = 1 << 3,
    JANK_COMPOSITOR_CPU = 1 << 4,
    JANK_COMPOSITOR_GPU = 1 << 5,
    JANK_APP_DEADLINE = 1 << 6,
    JANK_BUFFER_STUFFING = 1 << 7,
    JANK_UNKNOWN = 1 << 8,
    JANK_COMPOSITOR_STUFFING = 1 << 9,
    JANK_DROPPED = 1 << 10,
    JANK_NOT_ANIMATING = 1 << 11,
    JANK_APP_JITTER = 1 << 12,
    JANK_DISPLAY_OFF = 1 << 13,
    JANK_MODE_CHANGE = 1 << 14,
    JANK_POWER_CHANGE = 1 << 15,

    JANK_OF_APP = JANK_APP_DEADLINE | JANK_APP_JITTER | JANK_UNKNOWN,
    JANK_OF_COMPOSITOR =
        JANK_SCHEDULING | JANK_PREDICTION | JANK_DISPLAY_HAL | JANK_COMPOSITOR_CPU | JANK_COMPOSITOR_GPU,
};
enum { PRESENT_DROPPED = 4 };

static const struct {
    uint32_t bit;
    const char *name;
} causes[] = {
    {JANK_SCHEDULING, "SurfaceFlinger Scheduling"},
    {JANK_PREDICTION, "Prediction Error"},
    {JANK_DISPLAY_HAL, "Display HAL"},
    {JANK_COMPOSITOR_CPU, "SurfaceFlinger CPU Deadline Missed"},
    {JANK_COMPOSITOR_GPU, "SurfaceFlinger GPU Deadline Missed"},
    {JANK_APP_DEADLINE, "App Deadline Missed"},
    {JANK_APP_JITTER, "App Resynced Jitter"},
    {JANK_BUFFER_STUFFING, "Buffer Stuffing"},
    {JANK_UNKNOWN, "Unknown Jank"},
    {JANK_COMPOSITOR_STUFFING, "SurfaceFlinger Stuffing"},
    {JANK_DROPPED, "Dropped Frame"},
    {JANK_NOT_ANIMATING, "Non Animating"},
    {JANK_DISPLAY_OFF, "Display not ON"},
    {JANK_MODE_CHANGE, "ModeChange in progress"},
    {JANK_POWER_CHANGE, "PowerModeChange in progress"},
};

enum { CAUSES_TEXT_SIZE = COUNT_OF(causes) * 40 };

static const char *const presents[] = {"Unspecified Present", "On-time Present", "Late Present",
                                       "Early Present",       "Dropped Frame",   "Unknown Present"};
static const char *const predictions[] = {"Unspecified Prediction", "Valid Prediction", "Expired Prediction",
                                          "Unknown Prediction"};
static const char *const severities[] = {"Unknown", "None", "Partial", "Full"};
static const char *const fence_states[] = {"Unknown", "Latched Signaled", "Latched Unsignaled",
                                           "Delayed Latch Fence Unsignaled"};

enum form { AS_INT, AS_REAL, AS_TEXT, AS_YES_NO, AS_PRESENT, AS_PREDICTION, AS_FENCE, AS_CAUSES, AS_SEVERITY, AS_TAG };

static const struct frame_arg {
    const char *key;
    enum form form;
    uint8_t fields[2]; /* in a display frame and in a surface frame; 0 for none */
    bool is_optional;  /* an absent field is no argument, rather than 0 */
    uint8_t others[2]; /* the jank type for a severity, and the present type for a tag */
} frame_args[] = {
    {"Display frame token", AS_INT, {FRAME_TOKEN, SURFACE_DISPLAY_TOKEN}},
    {"Surface frame token", AS_INT, {0, FRAME_TOKEN}},
    {"Layer name", AS_TEXT, {0, SURFACE_LAYER}, true},
    {"Jank type", AS_CAUSES, {7, 9}},
    {"Jank tag", AS_TAG, {7, 9}, false, {4, 6}},
    {"Present type", AS_PRESENT, {4, 6}},
    {"On time finish", AS_INT, {5, 7}},
    {"GPU composition", AS_INT, {6, 8}},
    {"Prediction type", AS_PREDICTION, {8, 10}},
    {"Is Buffer?", AS_YES_NO, {0, 11}},
    {"Jank severity type", AS_SEVERITY, {9, 12}, false, {7, 9}},
    {"Present Delay (ms)", AS_REAL, {10, 13}},
    {"Vsync Resynced Jitter (ms)", AS_REAL, {0, 14}},
    {"Jank Severity Score", AS_REAL, {11, 15}},
    {"Jank type (experimental)", AS_CAUSES, {12, 16}},
    {"Jank tag (experimental)", AS_TAG, {12, 16}, false, {13, 17}},
    {"Present type (experimental)", AS_PRESENT, {13, 17}},
    {"Jank Metadata (debugging only)", AS_REAL, {14, 18}},
    {"Latched unsignaled count", AS_INT, {15, 0}, true},
    {"Addressable unsignaled latch count", AS_INT, {16, 0}, true},
    {"Latched fence state", AS_FENCE, {0, 19}, true},
    {"Animation Time (ms)", AS_REAL, {0, 20}, true},
};

enum { EXPECTED_ARG_COUNT = 3 };

static const char *list_causes(uint64_t jank, char text[CAUSES_TEXT_SIZE])
{
    if (jank <= JANK_NONE)
        return jank ? "None" : "Unspecified";
    char *end = text;
    *end = 0;
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        if (jank & causes[i].bit)
            end = stpcpy(stpcpy(end, end == text ? "" : ", "), causes[i].name);
    }
    return text;
}

static const char *blame(uint64_t jank, uint64_t present, bool is_surface)
{
    if (jank == 0)
        return "Unspecified";
    if (jank & (is_surface ? JANK_OF_APP : JANK_OF_COMPOSITOR))
        return "Self Jank";
    if (jank & JANK_OF_COMPOSITOR)
        return "Other Jank";
    if (is_surface && jank == JANK_BUFFER_STUFFING)
        return "Buffer Stuffing";
    if (jank == JANK_COMPOSITOR_STUFFING)
        return "SurfaceFlinger Stuffing";
    if (is_surface ? present == PRESENT_DROPPED : jank == JANK_DROPPED)
        return "Dropped Frame";
    bool is_unseen = jank == JANK_NOT_ANIMATING || jank == JANK_DISPLAY_OFF || jank == JANK_POWER_CHANGE;
    return is_unseen ? "Non-perceivable Jank" : "No Jank";
}

static const char *word_for(const struct frame_arg *arg, const struct fields *frame, bool is_surface,
                            char text[CAUSES_TEXT_SIZE])
{
    bool is_given = has_int(frame, arg->fields[is_surface]);
    uint64_t value = int_of(frame, arg->fields[is_surface]), other = int_of(frame, arg->others[is_surface]);
    switch (arg->form) {
    case AS_YES_NO:
        return !is_given ? "Unspecified" : value ? "Yes" : "No";
    case AS_PRESENT:
        return NAME_IN(presents, value, presents[0]);
    case AS_PREDICTION:
        return NAME_IN(predictions, value, predictions[0]);
    case AS_FENCE:
        return NAME_IN(fence_states, value, fence_states[0]);
    case AS_SEVERITY: /* Older releases give none. */
        return !is_given && other == JANK_NONE ? "None" : NAME_IN(severities, value, severities[0]);
    case AS_TAG:
        return blame(value, other, is_surface);
    default:
        return list_causes(value, text);
    }
}

static bool visit_arg(const struct frame_arg *arg, const struct fields *frame, bool is_surface,
                      struct arg_visitor visitor)
{
    unsigned number = arg->fields[is_surface];
    if (number == 0 || (arg->is_optional && !has_int(frame, number) && !has_bytes(frame, number)))
        return true;
    struct str key = str_from(arg->key);
    if (arg->form == AS_INT)
        return arg_visit_integer(visitor, key, ARG_INT, (int64_t)int_of(frame, number));
    if (arg->form == AS_REAL)
        return arg_visit_real(visitor, key, float_of(frame, number));
    if (arg->form == AS_TEXT)
        return arg_visit_text(visitor, key, bytes_of(frame, number));
    char text[CAUSES_TEXT_SIZE];
    return arg_visit_text(visitor, key, str_from(word_for(arg, frame, is_surface, text)));
}

void read_frame_args(const struct stored_packet *packet, struct arg_visitor visitor)
{
    struct fields frame;
    fields_read(&frame, wire_get_bytes(packet->payload, WIRE_LEN(packet->detail)));
    bool is_actual = packet->detail == ACTUAL_DISPLAY || packet->detail == ACTUAL_SURFACE;
    size_t count = is_actual ? COUNT_OF(frame_args) : EXPECTED_ARG_COUNT;
    for (size_t i = 0; i < count; i++) {
        if (!visit_arg(&frame_args[i], &frame, is_surface_frame(packet->detail), visitor))
            return;
    }
}
