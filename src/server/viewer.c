#include "server/viewer.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <sys/random.h>
#include <unistd.h>

#include "server/console_results.h"
#include "server/page.h"
#include "server/report_answer.h"

#define SECURITY_POLICY                                                                                                \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "    \
    "form-action 'none'; frame-ancestors 'none'"

struct call {
    struct viewer *viewer;
    const struct http_request *request;
    struct http_reply *reply;
    struct error *error;
};

/* The page's times are doubles, so one may have a fraction or an exponent. */
static bool read_time(const struct call *call, const char *name, int64_t *time)
{
    const char *text = http_parameter(call->request, name);
    double real;
    if (!text || !str_to_real(str_from(text), &real) || !(fabs(real) < 0x1p62))
        return error_set(call->error, "%s must be a time in nanoseconds", name);
    *time = llround(real);
    return true;
}

static bool read_item(const struct call *call, struct item_ref *item)
{
    const char *table = http_parameter(call->request, "table"), *id = http_parameter(call->request, "id");
    return (table && id && item_table_from_name(str_from(table), &item->table) &&
            str_to_int(str_from(id), &item->id)) ||
           error_set(call->error, "table and id must name an item");
}

static bool answer_outline(const struct call *call)
{
    timeline_write_outline(call->viewer->timeline, call->reply->out);
    return true;
}

static bool warm(void *context, struct error *error)
{
    (void)error;
    struct viewer *viewer = context;
    timeline_warm(viewer->timeline, &viewer->is_stopping);
    return true;
}

/* A failure here is met again, and reported, by the request that needs the summary. */
static void *run_warmer(void *viewer)
{
    struct error ignored;
    error_guard(warm, viewer, &ignored);
    return NULL;
}

static bool parse_tile_key(struct str line, struct tile_key *key)
{
    int64_t level;
    if (!str_to_int(str_split(&line, ' '), &level) || !str_to_int(str_split(&line, ' '), &key->index))
        return false;
    key->level = (int)min_i64(max_i64(level, INT32_MIN), INT32_MAX);
    key->uri = line;
    return line.size;
}

static bool answer_tiles(const struct call *call)
{
    struct viewer *viewer = call->viewer;
    FILE *out = call->reply->out;
    struct str lines = call->request->body;
    fputc('[', out);
    for (size_t count = 0; lines.size; count++) {
        struct tile_key key;
        if (count == VIEWER_MAX_TILES) {
            call->reply->failure = HTTP_TOO_LARGE;
            return error_set(call->error, "a request may ask for at most %d tiles", VIEWER_MAX_TILES);
        }
        if (!parse_tile_key(str_split(&lines, '\n'), &key))
            return error_set(call->error, "line %zu is not LEVEL INDEX URI", count + 1);
        if (viewer->is_stopping)
            return error_set(call->error, "the server is stopping");
        fputs(count ? "," : "", out);
        timeline_write_tile(viewer->timeline, key, out);
    }
    fputc(']', out);
    if (!atomic_exchange(&viewer->is_warming_begun, true))
        viewer->has_warmer = pthread_create(&viewer->warmer, NULL, run_warmer, viewer) == 0;
    return true;
}

static bool answer_details(const struct call *call)
{
    struct item_ref item = {0};
    if (!read_item(call, &item))
        return false;
    call->reply->failure = HTTP_NOT_FOUND;
    return timeline_write_details(call->viewer->timeline, item, call->reply->out, call->error);
}

static bool answer_search(const struct call *call)
{
    const char *text = http_parameter(call->request, "text"), *step = http_parameter(call->request, "step");
    struct search_request search = {str_from(text ? text : ""), step && strcmp(step, "previous") == 0};
    struct item_ref after;
    if (http_parameter(call->request, "table")) {
        if (!read_item(call, &after))
            return false;
        search.after = &after;
    } else if (http_parameter(call->request, "ts") && !read_time(call, "ts", &search.ts)) {
        return false;
    }
    timeline_write_match(call->viewer->timeline, &search, call->reply->out);
    return true;
}

static bool answer_report(const struct call *call)
{
    static const char *const names[] = {"start", "end"};
    char texts[2][32];
    const char *edges[2] = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int64_t time = 0;
        if (!http_parameter(call->request, names[i]))
            continue;
        if (!read_time(call, names[i], &time))
            return false;
        snprintf(texts[i], sizeof(texts[i]), "%" PRId64 "ns", max_i64(time, 0));
        edges[i] = texts[i];
    }
    return report_answer_json(call->viewer->store, (struct report_request){edges[0], edges[1]}, call->reply->out,
                              call->error);
}

static bool answer_query(const struct call *call)
{
    return console_answer_rows(call->viewer->console, call->request, call->reply, call->error);
}

static bool answer_track(const struct call *call)
{
    return console_answer_track(call->viewer->console, call->viewer->timeline, call->request, call->reply, call->error);
}

static bool answer_cancel(const struct call *call)
{
    const char *ticket = http_parameter(call->request, "ticket");
    if (!ticket)
        return error_set(call->error, "the query's ticket is missing");
    fputs(console_cancel(call->viewer->console, ticket) ? "true" : "false", call->reply->out);
    return true;
}

static const struct route {
    const char *path;
    bool is_post;
    bool (*answer)(const struct call *call); /* in JSON; or else it is a file */
    const struct str *file;
    const char *file_type;
} routes[] = {
    {"", .file = &page_html, "text/html; charset=utf-8"},
    {"main.js", .file = &page_script, "text/javascript; charset=utf-8"},
    {"main.css", .file = &page_style, "text/css; charset=utf-8"},
    {"api/outline", false, answer_outline},
    {"api/tiles", true, answer_tiles},
    {"api/details", false, answer_details},
    {"api/search", false, answer_search},
    {"api/report", false, answer_report},
    {"api/query", true, answer_query},
    {"api/track", true, answer_track},
    {"api/cancel", true, answer_cancel},
};

static bool handle(void *viewer, const struct http_request *request, struct http_reply *reply, struct error *error)
{
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (strcmp(route->path, request->path) != 0)
            continue;
        if (route->is_post != request->is_post) {
            reply->failure = HTTP_WRONG_METHOD;
            return error_set(error, "the method must be %s", route->is_post ? "POST" : "GET");
        }
        reply->type = route->file ? route->file_type : "application/json";
        if (!route->file)
            return route->answer(&(struct call){viewer, request, reply, error});
        fwrite(route->file->data, 1, route->file->size, reply->out);
        return true;
    }
    reply->failure = HTTP_NOT_FOUND;
    return error_set(error, "there is no such page");
}

static bool make_token(struct viewer *viewer, struct error *error)
{
    unsigned char bytes[VIEWER_TOKEN_BYTES];
    if (getentropy(bytes, sizeof(bytes)) != 0)
        return error_set(error, "cannot make a random address: %s", strerror(errno));
    for (size_t i = 0; i < sizeof(bytes); i++)
        snprintf(viewer->token + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

bool viewer_start(struct viewer *viewer, struct store *store, uint16_t port, uint64_t query_memory_bytes,
                  struct error *error)
{
    if (!page_check(error) || !make_token(viewer, error))
        return false;
    viewer->store = store;
    viewer->timeline = timeline_new(store);
    /* Few queries, as a browser opens six connections, and tiles need some of them. */
    viewer->console =
        console_new(store, &(struct console_options){query_memory_bytes, CONSOLE_MAX_QUERIES, "the page"});
    struct http_options options = {port, viewer->token, VIEWER_MAX_BODY_BYTES, SECURITY_POLICY, handle, viewer};
    viewer->server = http_start(&options, error);
    if (!viewer->server)
        return false;
    snprintf(viewer->address, sizeof(viewer->address), "http://127.0.0.1:%u/%s/", http_port(viewer->server),
             viewer->token);
    return true;
}

void viewer_stop(struct viewer *viewer)
{
    viewer->is_stopping = true;
    http_stop(viewer->server);
    if (viewer->has_warmer)
        pthread_join(viewer->warmer, NULL);
    console_free(viewer->console);
    timeline_free(viewer->timeline);
}
