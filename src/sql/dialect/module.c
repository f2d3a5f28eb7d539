#include "sql/dialect/module.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>

#include "sql/dialect/parse.h"
#include "sql/script.h"

enum { MAX_INCLUDE_DEPTH = 100, MAX_PACKAGE_FILES = 100000 };

static bool is_name_part(struct str part)
{
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
    for (size_t i = 0; i < part.size; i++) {
        if (!strchr(allowed, part.data[i]) && (unsigned char)part.data[i] < 0x80)
            return false;
    }
    return part.size;
}

static bool is_dotted_name(struct str name)
{
    if (name.size == 0 || name.data[name.size - 1] == '.')
        return false;
    while (name.size) {
        if (!is_name_part(str_split(&name, '.')))
            return false;
    }
    return true;
}

struct listing {
    struct dialect *dialect;
    const char *folder, *name;
    FTS *walk;
};

static void append_name(char **end, const FTSENT *entry)
{
    if (entry->fts_level > 1)
        append_name(end, entry->fts_parent);
    *end = stpcpy(stpcpy(*end, "."), entry->fts_name);
}

/* A user's module takes the place of a built-in one of the same name. */
static void add_file(const struct listing *listing, const FTSENT *file)
{
    struct dialect *dialect = listing->dialect;
    char *name = arena_alloc(&dialect->names, strlen(listing->name) + file->fts_pathlen + 2);
    char *end = stpcpy(name, listing->name);
    append_name(&end, file);
    *strrchr(name, '.') = '\0';
    vector_push(&dialect->modules, {name, NULL, arena_copy(&dialect->names, str_from(file->fts_path)).data});
    for (struct module *built_in = dialect->modules.items; built_in->sql; built_in++) {
        if (strcmp(built_in->name, name) == 0)
            built_in->state = MODULE_HIDDEN;
    }
}

static bool is_module_file(const FTSENT *entry)
{
    const char *dot = strrchr(entry->fts_name, '.');
    return entry->fts_info == FTS_F && dot && strcmp(dot, ".sql") == 0 &&
           is_name_part(str_between(entry->fts_name, dot));
}

static bool list_files(void *context, struct error *error)
{
    const struct listing *listing = context;
    size_t before = listing->dialect->modules.count, seen = 0;
    for (FTSENT *entry; (entry = fts_read(listing->walk));) {
        if (++seen > MAX_PACKAGE_FILES)
            return error_set(error, "it holds more than %d files", MAX_PACKAGE_FILES);
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
            return error_set(error, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
        if (entry->fts_level == 0 && entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
            return error_set(error, "it is not a folder");
        if (entry->fts_info == FTS_D && entry->fts_level > 0 && !is_name_part(str_from(entry->fts_name)))
            fts_set(listing->walk, entry, FTS_SKIP);
        else if (is_module_file(entry))
            add_file(listing, entry);
    }
    return listing->dialect->modules.count > before || error_set(error, "it holds no .sql files");
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Whether `name` is that of a module in the package. */
static bool is_within(const char *name, struct str package)
{
    return str_starts_with(str_from(name), package) && name[package.size] == '.';
}

static bool add_package(struct listing *listing, struct error *error)
{
    char real[PATH_MAX], written[PATH_MAX];
    if (!realpath(listing->folder, real))
        return error_set(error, "%s", strerror(errno));
    snprintf(written, sizeof(written), "%s", listing->folder);
    for (size_t size = strlen(written); size > 1 && written[size - 1] == '/';)
        written[--size] = '\0';
    struct listing named = *listing;
    if (!named.name)
        named.name = basename(written)[0] == '.' ? basename(real) : basename(written);
    if (!is_dotted_name(str_from(named.name)))
        return error_set(error, "'%s' cannot be a package's name; give it another, as in FOLDER@NAME", named.name);
    vector_each(module, &listing->dialect->modules) {
        if (module->path && is_within(module->name, str_from(named.name)))
            return error_set(error, "there is already a package named %s", named.name);
    }
    named.walk = fts_open((char *[]){written, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
    if (!named.walk)
        return error_set(error, "%s", strerror(errno));
    bool listed = error_guard(list_files, &named, error);
    fts_close(named.walk);
    return listed;
}

bool modules_add_package(struct dialect *dialect, const char *folder, const char *name, struct error *error)
{
    size_t before = dialect->modules.count;
    if (add_package(&(struct listing){dialect, folder, name}, error))
        return true;
    dialect->modules.count = before;
    return error_prefix(error, folder);
}

/* NULL, with the cause, on failure. */
static struct sql_source *read_module(const struct module *module, const char **cause)
{
    if (module->sql)
        return sql_source_new(module->name, 1, str_from(module->sql));
    FILE *file = fopen(module->path, "re");
    if (!file) {
        *cause = strerror(errno);
        return NULL;
    }
    char *text = NULL;
    size_t capacity = 0;
    ssize_t size = getdelim(&text, &capacity, '\0', file);
    *cause = size < 0 && !feof(file) ? strerror(errno) : size > 0 && !text[size - 1] ? "it is not UTF-8 text" : NULL;
    fclose(file);
    struct str sql = size > 0 ? (struct str){text, (size_t)size} : STR("");
    sql = str_skip(sql, str_starts_with(sql, STR("\xef\xbb\xbf")) ? 3 : 0);
    struct sql_source *source = *cause ? NULL : sql_source_new(module->path, 1, sql);
    free(text);
    return source;
}

static bool include(struct statement *statement, struct module *module, const char *at)
{
    struct sql_session *session = statement->session;
    if (module->state == MODULE_INCLUDED)
        return true;
    if (module->state == MODULE_RUNNING)
        return statement_fail(statement, at, "the module %s includes itself", module->name);
    if (session->dialect->include_depth == MAX_INCLUDE_DEPTH)
        return statement_fail(statement, at, "modules are nested more than %d deep", MAX_INCLUDE_DEPTH);
    const char *cause = NULL;
    struct sql_source *source = read_module(module, &cause);
    if (!source)
        return statement_fail(statement, at, "cannot read %s: %s", module->path, cause);
    module->state = MODULE_RUNNING;
    session->dialect->include_depth++;
    bool ran = script_run(session, source, NULL, statement->error);
    session->dialect->include_depth--;
    module->state = ran ? MODULE_INCLUDED : MODULE_UNUSED;
    if (!ran)
        statement_add_place(statement, "included at", at);
    return ran;
}

static bool fail_unknown(const struct statement *statement, struct str name)
{
    char built_in[512] = "", *end = built_in;
    size_t others = 0;
    vector_each(module, &statement->session->dialect->modules) {
        others += !module->sql;
        if (module->sql)
            end = stpcpy(stpcpy(end, end == built_in ? "" : ", "), module->name);
    }
    return statement_fail(statement, name.data, "no such module: %.*s. Fenceline has %s; %s", STR_ARG(name), built_in,
                          others ? "nor is it in the packages that were added" : "--add-sql-package adds your own");
}

bool include_module(struct statement *statement)
{
    struct str name = {statement->next.text.data, 0};
    for (; statement->next.kind != TOKEN_END; statement->next = token_after(statement->next))
        name = str_between(name.data, token_end(statement->next));
    bool is_all = str_equal(name, STR("*"));
    bool is_wildcard = is_all || (name.size > 2 && memcmp(name.data + name.size - 2, ".*", 2) == 0);
    struct str stem = {name.data, is_wildcard && !is_all ? name.size - 2 : name.size};
    if (!is_all && !is_dotted_name(stem))
        return statement_fail(statement, name.data, "expected a module's name, such as linux.cpu.idle or linux.*");

    bool found = false;
    vector_each(module, &statement->session->dialect->modules) {
        bool matches = is_wildcard ? is_all || is_within(module->name, stem) : str_equal(str_from(module->name), name);
        if (!matches || module->state == MODULE_HIDDEN)
            continue;
        found = true;
        if (!(is_wildcard && module->state == MODULE_RUNNING) && !include(statement, module, name.data))
            return false;
    }
    return found || fail_unknown(statement, name);
}

const char *modules_find_definition(const struct dialect *dialect, struct str name)
{
    vector_each(module, &dialect->modules) {
        if (!module->sql || module->state != MODULE_UNUSED)
            continue;
        for (struct token token = token_at(module->sql); token.kind != TOKEN_END; token = token_after(token)) {
            if (token_is(token, "PERFETTO") && same_name(token_after(token_after(token)).text, name))
                return module->name;
        }
    }
    return NULL;
}
