#include "format/dat/symbols.h"

/* The file has no sizes. An address further than this past a symbol is in no function. */
enum { MAX_FUNCTION_BYTES = 1 << 20 };

struct dat_symbol {
    uint64_t address;
    uint32_t offset, size; /* in the text */
};

void dat_symbols_init(struct dat_symbols *symbols, const struct dat_container *dat, enum dat_option section)
{
    *symbols = (struct dat_symbols){.dat = dat, .section = section, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void dat_symbols_free(struct dat_symbols *symbols)
{
    dat_inflater_free(&symbols->inflater);
    vector_free(&symbols->text);
    vector_free(&symbols->all);
}

/* From " T name\t[module]". Absolute symbols are no code, and Arm's "$x" and its like are no names. */
static struct str function_name(struct str rest)
{
    if (rest.size < 4 || (rest.data[1] | 0x20) == 'a' || rest.data[3] == '$')
        return (struct str){0};
    rest = str_skip(rest, 3);
    return str_split(&rest, '\t');
}

/* From ` : "text"`, unescaped in place. The kernel escapes only newlines, tabs and quotes. */
static struct str constant_string(struct str rest)
{
    rest = dat_after(rest, STR("\""));
    if (rest.size == 0)
        return (struct str){0};
    char *text = (char *)rest.data;
    size_t size = 0, end = rest.size - 1;
    for (size_t i = 0; i < end; i++) {
        char byte = text[i], next = text[i + 1];
        if (byte == '\\' && i + 1 < end && (next == 'n' || next == 't' || next == '"')) {
            byte = (char)(next == 'n' ? '\n' : next == 't' ? '\t' : '"');
            i++;
        }
        text[size++] = byte;
    }
    return (struct str){text, size};
}

/* Of several names for an address the kernel prints the first, and a search finds the last. */
static int compare_symbols(const void *left, const void *right)
{
    const struct dat_symbol *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(b->offset, a->offset);
}

/* The list is from the boot that saved the file. The kernel has moved as a whole since the last, and modules apart. */
static void move_to_last_boot(struct dat_symbols *symbols, uint64_t last_boot_text)
{
    uint64_t text = 0;
    size_t kept = 0;
    vector_each(symbol, &symbols->all) {
        struct str name = {symbols->text.items + symbol->offset, symbol->size};
        if (name.data[name.size] == '\t')
            continue;
        text = str_equal(name, STR("_text")) ? symbol->address : text;
        symbols->all.items[kept++] = *symbol;
    }
    symbols->all.count = text ? kept : 0;
    vector_each(symbol, &symbols->all)
        symbol->address += last_boot_text - text;
}

void dat_symbols_parse(struct dat_symbols *symbols, struct str lines)
{
    symbols->all.count = 0;
    while (lines.size) {
        struct str line = str_split(&lines, '\n');
        line = str_skip(line, str_starts_with(line, STR("0x")) ? 2 : 0);
        uint64_t address = dat_take_digits(&line, 16);
        struct str text = symbols->section == OPTION_KALLSYMS ? function_name(line) : constant_string(line);
        /* A kernel that hides its addresses lists them all as 0. */
        if (address && text.data)
            vector_push(&symbols->all, {address, (uint32_t)(text.data - symbols->text.items), (uint32_t)text.size});
    }
    if (symbols->section == OPTION_KALLSYMS && symbols->dat && symbols->dat->last_boot_text)
        move_to_last_boot(symbols, symbols->dat->last_boot_text);
    vector_sort(&symbols->all, compare_symbols);
    atomic_store(&symbols->loaded, true);
}

static bool load(void *context, struct error *error)
{
    (void)error;
    struct dat_symbols *symbols = context;
    const struct dat_container *dat = symbols->dat;
    struct dat_cursor cursor =
        dat_section_load(dat, dat->sections[symbols->section], &symbols->inflater, &symbols->text);
    dat_symbols_parse(symbols, cursor_counted(&cursor, 4));
    return true;
}

static void load_once(struct dat_symbols *symbols)
{
    struct error error;
    pthread_mutex_lock(&symbols->lock);
    bool loaded = atomic_load(&symbols->loaded) || error_guard(load, symbols, &error);
    pthread_mutex_unlock(&symbols->lock);
    if (!loaded)
        error_raise("%s", error.message);
}

struct str dat_symbols_find(struct dat_symbols *symbols, uint64_t address)
{
    if (!atomic_load(&symbols->loaded))
        load_once(symbols);
    size_t low = 0, high = symbols->all.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (symbols->all.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct dat_symbol *symbol = low ? &symbols->all.items[low - 1] : NULL;
    if (!symbol || address - symbol->address > (symbols->section == OPTION_KALLSYMS ? MAX_FUNCTION_BYTES : 0))
        return (struct str){0};
    return (struct str){symbols->text.items + symbol->offset, symbol->size};
}
