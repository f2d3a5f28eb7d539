#include "format/json/scan.h"

#include <stdlib.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { BLOCK_BYTES = 64, HALF_BLOCK_BYTES = 32 };

/* A bit for each byte. */
struct classes {
    uint64_t quotes, backslashes, brackets;
};

typedef struct classes classifier(const char *half_block);

/* The first letters of the keys that are looked for. */
struct initials {
    char of[JSON_WANTED_COUNT];
};

/* Places where a string needs no closer look: it may follow the byte before, and has none of the initials. Any may be
 * left out. */
typedef uint64_t sifter(const char *half_block, struct initials initials);

static ALWAYS_INLINE uint64_t match_word(uint64_t word, unsigned char byte)
{
    const uint64_t ones = UINT64_C(0x0101010101010101), low_bits = ones * 0x7f;
    word ^= ones * byte;
    uint64_t zeros = ~(((word & low_bits) + low_bits) | word | low_bits);
    return (zeros >> 7) * UINT64_C(0x0102040810204080) >> 56;
}

static inline struct classes classify_portable(const char *half_block)
{
    struct classes found = {0};
    for (unsigned at = 0; at < HALF_BLOCK_BYTES; at += 8) {
        uint64_t word = load_u64(half_block + at), braced = word | UINT64_C(0x2020202020202020);
        found.quotes |= match_word(word, '"') << at;
        found.backslashes |= match_word(word, '\\') << at;
        found.brackets |= (match_word(braced, '{') | match_word(braced, '}')) << at;
    }
    return found;
}

static inline uint64_t sift_portable(const char *half_block, struct initials initials)
{
    (void)half_block, (void)initials;
    return 0;
}

static ALWAYS_INLINE const char *skip_string(struct json_scan *scan, const char *at, bool *escaped,
                                             classifier *classify)
{
    for (at++; at < scan->end;) {
        struct classes found = classify(at);
        uint64_t stops = found.quotes | found.backslashes;
        if (!stops) {
            at += HALF_BLOCK_BYTES;
            continue;
        }
        at += __builtin_ctzll(stops);
        if (likely(stops & -stops & found.quotes))
            return at + 1;
        *escaped = true;
        at += 2;
    }
    return json_fail(scan, at);
}

/* The bytes that a backslash escapes. `*carry` is 1 if that holds for the block's first, and is set for the next. */
static ALWAYS_INLINE uint64_t escaped_bytes(uint64_t backslashes, uint64_t *carry)
{
    uint64_t escaped = *carry;
    *carry = 0;
    for (backslashes &= ~escaped; backslashes;) {
        uint64_t first = backslashes & -backslashes;
        escaped |= first << 1;
        *carry = first >> 63;
        backslashes &= ~(first | first << 1);
    }
    return escaped;
}

/* The bytes from each opening quote up to its closing one. */
static ALWAYS_INLINE uint64_t between_quotes(uint64_t quotes)
{
    quotes ^= quotes << 1;
    quotes ^= quotes << 2;
    quotes ^= quotes << 4;
    quotes ^= quotes << 8;
    quotes ^= quotes << 16;
    return quotes ^ quotes << 32;
}

void json_pick_integer(const char *at, int64_t *wanted)
{
    bool is_quoted = *at == '"';
    int64_t value;
    const char *after = json_read_integer(at + is_quoted, &value);
    if (after && *after == '.')
        after += 1 + strspn(after + 1, "0");
    if (after && (is_quoted ? *after == '"' : json_ends_word(*after)))
        *wanted = value;
}

static ALWAYS_INLINE void pick_if_named(const char *quote, struct str name, int64_t *wanted)
{
    if (likely(load_u32(quote + 1) != load_u32(name.data)) || memcmp(quote + 1, name.data, name.size) != 0)
        return;
    const char *colon = json_skip_space(quote + 1 + name.size);
    int64_t value;
    const char *after = *colon == ':' ? json_read_integer(json_skip_space(colon + 1), &value) : NULL;
    if (after && json_ends_word(*after))
        *wanted = value;
    else if (*colon == ':')
        json_pick_integer(json_skip_space(colon + 1), wanted);
}

static ALWAYS_INLINE void pick_wanted(const char *quote, int64_t *wanted)
{
#define X(id, name) pick_if_named(quote, STR(name "\""), &wanted[JSON_ARG_##id]);
    JSON_WANTED_ARGS(X)
#undef X
}

static ALWAYS_INLINE void note_sought(struct json_scan *scan, const char *until)
{
    if (!scan->sought_until || scan->sought_until < until)
        scan->sought_until = until;
}

static ALWAYS_INLINE void note_outer_string(struct json_scan *scan, const char *quote, int64_t *wanted)
{
    if (wanted)
        pick_wanted(quote, wanted);
    else if (scan->sought.size && quote[1] == scan->sought.data[0] &&
             quote[scan->sought.size] == scan->sought.data[scan->sought.size - 1] &&
             memcmp(quote + 1, scan->sought.data, scan->sought.size) == 0)
        note_sought(scan, quote + 1);
}

static ALWAYS_INLINE struct initials initials_of(const struct json_scan *scan, const int64_t *wanted)
{
#define X(id, name) name[0],
    struct initials initials = {{JSON_WANTED_ARGS(X)}};
#undef X
    if (!wanted)
        memset(initials.of, scan->sought.size ? scan->sought.data[0] : 0, sizeof(initials.of));
    return initials;
}

static ALWAYS_INLINE void note_keys(struct json_seen_keys *keys, const char *block, uint64_t openings,
                                    uint64_t backslashes)
{
    for (uint64_t rest = openings; rest; rest &= rest - 1) {
        /* Later loads may have to wait for a store whose place is known late, so few are made. */
        bool *has_hash = &keys->has_hash[json_key_hash(block + __builtin_ctzll(rest) + 1)];
        if (unlikely(!*has_hash))
            *has_hash = true;
    }
    if (unlikely(backslashes)) {
        /* The first bytes may belong to a string that opened in the block before. */
        uint64_t early = openings << 1 | 1;
        early |= early << 1;
        keys->has_escapes |= (backslashes & (early | early << 2)) != 0;
    }
}

/* A lost quote or bracket would otherwise swallow the events that follow, so each opening's place is checked. */
static ALWAYS_INLINE bool string_may_follow(unsigned char byte)
{
    static const bool allowed[256] = {[' '] = true, ['\t'] = true, ['\n'] = true, ['\r'] = true,
                                      [','] = true, [':'] = true,  ['{'] = true,  ['['] = true};
    return allowed[byte];
}

static ALWAYS_INLINE bool container_may_open(const char *at, char outer)
{
    while (json_is_space(*--at)) {
    }
    return outer == '{' ? *at == ':' : *at == ',' || *at == '[';
}

static ALWAYS_INLINE const char *skip_container(struct json_scan *scan, const char *start, int64_t *wanted,
                                                classifier *classify, sifter *sift)
{
    struct initials initials = initials_of(scan, wanted);
    struct json_seen_keys *keys = scan->keys;
    char open[JSON_MAX_DEPTH];
    open[0] = *start;
    size_t depth = 1;
    uint64_t in_string = 0, escape_carry = 0;
    for (const char *block = start + 1; block < scan->end; block += BLOCK_BYTES) {
        struct classes low = classify(block), high = classify(block + HALF_BLOCK_BYTES);
        uint64_t quotes = low.quotes | high.quotes << 32, backslashes = low.backslashes | high.backslashes << 32;
        if (unlikely(backslashes | escape_carry)) {
            quotes &= ~escaped_bytes(backslashes, &escape_carry);
            note_sought(scan, block + BLOCK_BYTES);
            scan->passed_escape = true;
        }
        in_string = between_quotes(quotes) ^ -(in_string >> 63);
        if (wanted)
            note_keys(keys, block, quotes & in_string, backslashes);
        uint64_t plain = sift(block, initials) | sift(block + HALF_BLOCK_BYTES, initials) << 32;
        uint64_t openings = quotes & in_string & ~plain, brackets = (low.brackets | high.brackets << 32) & ~in_string;
        for (uint64_t marks = openings | brackets; marks; marks &= marks - 1) {
            const char *at = block + __builtin_ctzll(marks);
            if (marks & -marks & openings) {
                if (unlikely(!string_may_follow((unsigned char)at[-1])))
                    return json_fail(scan, at);
                if (depth == 1)
                    note_outer_string(scan, at, wanted);
            } else if (*at == open[depth - 1] + ('}' - '{')) {
                if (--depth == 0)
                    return at + 1;
            } else if ((*at != '{' && *at != '[') || !container_may_open(at, open[depth - 1])) {
                return json_fail(scan, at);
            } else if (depth == JSON_MAX_DEPTH) {
                scan->fault = JSON_TOO_DEEP;
                return NULL;
            } else {
                open[depth++] = *at;
            }
        }
    }
    return json_fail(scan, scan->end);
}

static __attribute__((noinline)) const char *skip_string_portable(struct json_scan *scan, const char *at, bool *escaped)
{
    return skip_string(scan, at, escaped, classify_portable);
}

static __attribute__((noinline)) const char *skip_container_portable(struct json_scan *scan, const char *at,
                                                                     int64_t *wanted)
{
    return skip_container(scan, at, wanted, classify_portable, sift_portable);
}

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2,bmi")))

AVX2 static inline uint64_t match_vector(__m256i bytes, char byte)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte)));
}

AVX2 static inline struct classes classify_avx2(const char *half_block)
{
    __m256i bytes = _mm256_loadu_si256((const __m256i *)half_block);
    __m256i braced = _mm256_or_si256(bytes, _mm256_set1_epi8(0x20));
    return (struct classes){match_vector(bytes, '"'), match_vector(bytes, '\\'),
                            match_vector(braced, '{') | match_vector(braced, '}')};
}

AVX2 static inline uint64_t sift_avx2(const char *half_block, struct initials initials)
{
    /* Each stands at the place of its low four bits. */
    const __m128i separators = _mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', ':', '{', ',', 0, 0, 0);
    __m256i before = _mm256_loadu_si256((const __m256i *)(half_block - 1));
    __m256i after = _mm256_loadu_si256((const __m256i *)(half_block + 1));
    __m256i plain = _mm256_cmpeq_epi8(before, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(separators), before));
    for (size_t i = 0; i < JSON_WANTED_COUNT; i++)
        plain = _mm256_andnot_si256(_mm256_cmpeq_epi8(after, _mm256_set1_epi8(initials.of[i])), plain);
    return (uint32_t)_mm256_movemask_epi8(plain);
}

AVX2 static const char *skip_string_avx2(struct json_scan *scan, const char *at, bool *escaped)
{
    return skip_string(scan, at, escaped, classify_avx2);
}

AVX2 static const char *skip_container_avx2(struct json_scan *scan, const char *at, int64_t *wanted)
{
    /* Twice, so that each is compiled for its own kind of search. */
    return wanted ? skip_container(scan, at, wanted, classify_avx2, sift_avx2)
                  : skip_container(scan, at, NULL, classify_avx2, sift_avx2);
}
#define CPU_HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi"))
#else
#define skip_string_avx2 skip_string_portable
#define skip_container_avx2 skip_container_portable
#define CPU_HAS_AVX2 false
#endif

bool json_may_use_avx2(void)
{
    return CPU_HAS_AVX2 && !getenv("FENCELINE_NO_AVX2");
}

const char *json_skip_any_string(struct json_scan *scan, const char *at, bool *escaped)
{
    return scan->use_avx2 ? skip_string_avx2(scan, at, escaped) : skip_string_portable(scan, at, escaped);
}

const char *json_skip_container(struct json_scan *scan, const char *at, int64_t *wanted)
{
    return scan->use_avx2 ? skip_container_avx2(scan, at, wanted) : skip_container_portable(scan, at, wanted);
}
