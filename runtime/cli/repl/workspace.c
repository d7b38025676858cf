#include "runtime/cli/repl/workspace.h"

#include "runtime/cli/sources.h"

void workspace_init(struct workspace *workspace)
{
    workspace->arena = arena_create();
    workspace->entries = arena_list(workspace->arena);
}

void workspace_deinit(struct workspace *workspace)
{
    arena_destroy(workspace->arena);
}

static void append_definition(GArray *pieces, const struct definition *definition)
{
    /* One statement can declare several globals, so each has only its own part of it. */
    static const struct source keyword = {TYPED_NAME, "global", .length = sizeof "global" - 1};
    if (definition->kind == DEFINITION_GLOBAL)
        pieces_append(pieces, &keyword);
    g_array_append_val(pieces, definition->location);
}

GArray *workspace_pieces(const struct workspace *workspace, enum workspace_part part)
{
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(struct location));
    /* A macro that was redefined must still come before its uses. */
    FOR_EACH (const struct workspace_entry *, entry, workspace->entries)
        if (entry->definition.kind == DEFINITION_MACRO)
            g_array_append_val(pieces, entry->definition.location);
    FOR_EACH (const struct workspace_entry *, entry, workspace->entries) {
        enum workspace_part needed = entry->definition.kind == DEFINITION_PROBE ? WORKSPACE_ALL : WORKSPACE_BUT_PROBES;
        if (entry->definition.kind != DEFINITION_MACRO && part >= needed)
            append_definition(pieces, &entry->definition);
    }
    return pieces;
}

GString *workspace_text(const struct workspace *workspace, enum workspace_part part)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GArray) pieces = workspace_pieces(workspace, part);
    for (guint i = 0; i < pieces->len; i++) {
        const struct location *piece = &g_array_index(pieces, struct location, i);
        g_string_append_printf(text, "%.*s\n", (int)piece->length, piece->source->text + piece->offset);
    }
    return text;
}

const struct workspace_entry *workspace_find(const struct workspace *workspace, int kind, const char *name)
{
    FOR_EACH (const struct workspace_entry *, entry, workspace->entries)
        if ((int)entry->definition.kind == kind && g_str_equal(entry->definition.name, name))
            return entry;
    return NULL;
}

static struct workspace_entry *entry_from(struct arena *arena, const struct definition *definition)
{
    struct location where = definition->location;
    struct workspace_entry *entry = ARENA_NEW(arena, struct workspace_entry, 1);
    entry->definition = *definition;
    if (definition->kind == DEFINITION_GLOBAL)
        entry->definition.location = definition->own_part;
    entry->text = definition->kind == DEFINITION_GLOBAL
                      ? arena_printf(arena, "global %s", definition->signature)
                      : arena_strndup(arena, where.source->text + where.offset, where.length);
    return entry;
}

static bool defines_macro(const struct source *source, const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name + strlen("@"), -1);
    g_autofree char *pattern = g_strdup_printf("@define\\s+%s\\b", escaped);
    return g_regex_match_simple(pattern, source->text, G_REGEX_RAW, 0);
}

static bool is_in_pieces(struct location location, const GArray *pieces, guint first)
{
    for (guint i = first; i < pieces->len; i++)
        if (g_array_index(pieces, struct location, i).source == location.source)
            return true;
    return false;
}

GPtrArray *workspace_parse(const struct workspace *workspace, struct compiler *compiler, struct arena *arena,
                           const struct source *source, bool *is_incomplete)
{
    /* The text may use macros that it does not define, and may define anew those that it does. */
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct location));
    FOR_EACH (const struct workspace_entry *, entry, workspace->entries)
        if (entry->definition.kind == DEFINITION_MACRO && !defines_macro(source, entry->definition.name))
            g_array_append_val(pieces, entry->definition.location);
    guint first_own = pieces->len;
    pieces_append(pieces, source);

    *is_incomplete = false;
    GPtrArray *definitions = script_definitions(arena, source_from_pieces(arena, pieces), &compiler->options,
                                                compiler_fresh_diagnostics(compiler), is_incomplete);
    if (!definitions)
        return NULL;
    GPtrArray *entries = arena_list(arena);
    FOR_EACH (const struct definition *, definition, definitions)
        if (is_in_pieces(definition->location, pieces, first_own))
            g_ptr_array_add(entries, entry_from(arena, definition));
    return entries;
}

static bool replaces(const struct workspace_entry *entry, const struct workspace_entry *old)
{
    if (entry->definition.kind != old->definition.kind)
        return false;
    if (entry->definition.kind == DEFINITION_PROBE)
        return g_str_equal(entry->text, old->text);
    return g_str_equal(entry->definition.name, old->definition.name);
}

/* Not so a global that an assignment or a macro made. */
static bool is_spelled_out(const struct definition *global)
{
    struct location where = global->location;
    return where.source && g_str_has_prefix(where.source->text + where.offset, global->name) &&
           !memchr(where.source->text + where.offset, '@', where.length);
}

static void append(struct workspace *workspace, const struct workspace_entry *entry)
{
    struct arena *arena = workspace->arena;
    struct workspace_entry *copy = ARENA_NEW(arena, struct workspace_entry, 1);
    copy->definition.kind = entry->definition.kind;
    copy->definition.name = arena_strdup(arena, entry->definition.name);
    copy->text = arena_strdup(arena, entry->text);
    copy->definition.location = entry->definition.location;
    if (entry->definition.kind == DEFINITION_GLOBAL && !is_spelled_out(&entry->definition))
        copy->definition.location = source_whole(source_from_text(arena, "<global>", copy->text + strlen("global ")));
    copy->is_implicit = entry->is_implicit;
    g_ptr_array_add(workspace->entries, copy);
}

void workspace_add(struct workspace *workspace, const GPtrArray *entries)
{
    /* All the removing comes first, so that overloads that arrive together stay together. */
    FOR_EACH (const struct workspace_entry *, entry, entries)
        for (guint i = workspace->entries->len; i-- > 0;)
            if (replaces(entry, workspace->entries->pdata[i]))
                g_ptr_array_remove_index(workspace->entries, i);
    FOR_EACH (const struct workspace_entry *, entry, entries)
        append(workspace, entry);
}

void workspace_add_implicit_global(struct workspace *workspace, const char *name)
{
    g_autofree char *text = g_strconcat("global ", name, NULL);
    if (!workspace_find(workspace, DEFINITION_GLOBAL, name))
        append(workspace, &(struct workspace_entry){{.kind = DEFINITION_GLOBAL, .name = name}, text, true});
}

void workspace_restore(struct workspace *workspace, const GPtrArray *entries)
{
    g_ptr_array_set_size(workspace->entries, 0);
    g_ptr_array_extend(workspace->entries, (GPtrArray *)entries, NULL, NULL);
}
