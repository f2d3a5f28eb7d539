#include "event/frame_names.h"

#define KNOWN(name, role)                                                                                              \
    {                                                                                                                  \
        {name, sizeof(name) - 1}, role                                                                                 \
    }

static const struct {
    struct str name;
    enum slice_role role;
} known_names[] = {
    KNOWN("Choreographer#doFrame", ROLE_DO_FRAME),
    KNOWN("DrawFrame", ROLE_DRAW_FRAME),
    KNOWN("DrawFrames", ROLE_DRAW_FRAME),
    KNOWN("commit", ROLE_COMMIT),
    KNOWN("composite", ROLE_COMMIT),
    KNOWN("onMessageInvalidate", ROLE_COMMIT),
    KNOWN("ProfilerStep", ROLE_STEP),
    KNOWN("vkQueuePresentKHR", ROLE_PRESENT),
    KNOWN("QueuePresentKHR", ROLE_PRESENT),
    KNOWN("wsi_common_queue_present", ROLE_PRESENT),
    KNOWN("eglSwapBuffers", ROLE_PRESENT),
    KNOWN("eglSwapBuffersWithDamageKHR", ROLE_PRESENT),
    KNOWN("eglSwapBuffersWithDamageEXT", ROLE_PRESENT),
    KNOWN("eglSwapBuffersWithDamageKHRImpl", ROLE_PRESENT),
    KNOWN("glXSwapBuffers", ROLE_PRESENT),
    KNOWN("SDL_GL_SwapWindow", ROLE_PRESENT),
    KNOWN("queueBuffer", ROLE_QUEUE_BUFFER),
    KNOWN("[Compositor] NewFrame", ROLE_FRAME),
    KNOWN("frame", ROLE_FRAME),
    KNOWN("Frame", ROLE_FRAME),
};

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static struct str skip_any(struct str text, const char *letters)
{
    while (text.size && text.data[0] && strchr(letters, text.data[0]))
        text = str_skip(text, 1);
    return text;
}

/* Such as "12", " #12", ": 12", " (12)", ": 1.5(12)" or " idx=12". */
static bool is_number_suffix(struct str rest)
{
    struct str number = skip_any(rest, " #=:_-(");
    struct str after_label = skip_any(number, "abcdefghijklmnopqrstuvwxyz_");
    if (rest.data[0] == ' ' && str_starts_with(after_label, STR("=")))
        number = str_skip(after_label, 1);
    return number.size && is_digit(number.data[0]) && skip_any(number, "0123456789.() ").size == 0;
}

bool is_numbered(struct str text, struct str name)
{
    if (!str_starts_with(text, name))
        return false;
    if (text.size == name.size)
        return true;
    bool splits_number = name.size && is_digit(name.data[name.size - 1]) && is_digit(text.data[name.size]);
    return !splits_number && is_number_suffix(str_skip(text, name.size));
}

/* Mesa's markers for GPUVis begin so. */
static struct str without_mesa(struct str name)
{
    return str_starts_with(name, STR("mesa:")) ? str_skip(name, STR("mesa:").size) : name;
}

enum slice_role role_of_name(struct str name)
{
    name = without_mesa(name);
    if (name.size == 0)
        return ROLE_NONE;
#pragma GCC unroll 32
    for (size_t i = 0; i < COUNT_OF(known_names); i++) {
        struct str known = known_names[i].name;
        if (name.data[0] == known.data[0] && str_starts_with(name, known) && is_numbered(name, known))
            return known_names[i].role;
    }
    return ROLE_NONE;
}

struct str known_name(struct str name)
{
    for (size_t i = 0; i < COUNT_OF(known_names); i++) {
        if (is_numbered(without_mesa(name), known_names[i].name))
            return known_names[i].name;
    }
    return name;
}
