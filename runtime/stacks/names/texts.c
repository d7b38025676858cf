#include "runtime/stacks/names/texts.h"

#include "lib/harmless.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

enum {
    CHUNK_SIZE = 2 << 10,
    LONGEST_TEXT = 16 << 10,
    /* This bounds the demangler's use of the stack. Its own limit is too low for real C++. */
    LONGEST_MANGLED = 4 << 10,
};

struct texts {
    GStringChunk *chunk;
    GHashTable *demangled; /* by symbol */
};

struct texts *texts_create(void)
{
    struct texts *texts = g_new(struct texts, 1);
    *texts = (struct texts){g_string_chunk_new(CHUNK_SIZE), g_hash_table_new(g_str_hash, g_str_equal)};
    return texts;
}

void texts_destroy(struct texts *texts)
{
    g_hash_table_destroy(texts->demangled);
    g_string_chunk_free(texts->chunk);
    g_free(texts);
}

static char *bounded_copy(const char *text)
{
    return g_strndup(text, strnlen(text, LONGEST_TEXT));
}

const char *texts_keep(struct texts *texts, const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *bounded = bounded_copy(text), *harmless = harmless_copy(bounded);
    return g_string_chunk_insert_const(texts->chunk, harmless);
}

struct demangling {
    GString *text;
    jmp_buf too_long;
};

/* A short symbol can stand for gigabytes. These demanglers work on the stack, so it is safe to jump out of them. */
static void append_demangled(const char *piece, size_t length, void *context)
{
    struct demangling *demangling = context;
    if (demangling->text->len + length > LONGEST_TEXT)
        longjmp(demangling->too_long, 1);
    g_string_append_len(demangling->text, piece, (gssize)length);
}

static gboolean demangle(const char *symbol, GString *out)
{
    struct demangling demangling = {.text = out};
    if (setjmp(demangling.too_long))
        return FALSE;
    /* Rust comes first, since its older symbols are valid C++ too. */
    if (rust_demangle_callback(symbol, 0, append_demangled, &demangling))
        return TRUE;
    g_string_truncate(out, 0);
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
    return strlen(symbol) <= LONGEST_MANGLED &&
           cplus_demangle_v3_callback(symbol, options, append_demangled, &demangling);
}

const char *texts_keep_symbol(struct texts *texts, const char *symbol)
{
    if (!symbol)
        return NULL;
    g_autofree char *bare = bounded_copy(symbol);
    /* Go's symbols have no versions, but may have a module's path, with an '@' before a slash. */
    char *version = *bare ? strchr(bare + 1, '@') : NULL;
    if (version && !strchr(bare, '/'))
        *version = '\0';
    if (!g_str_has_prefix(bare, "_Z") && !g_str_has_prefix(bare, "_R"))
        return texts_keep(texts, bare);
    const char *known = g_hash_table_lookup(texts->demangled, bare);
    if (!known) {
        g_autoptr(GString) text = g_string_new(NULL);
        known = texts_keep(texts, demangle(bare, text) ? text->str : bare);
        g_hash_table_insert(texts->demangled, g_string_chunk_insert(texts->chunk, bare), (char *)known);
    }
    return known;
}
