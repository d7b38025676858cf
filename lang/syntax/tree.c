#include "lang/syntax/tree.h"

#include <inttypes.h>
#include <string.h>

struct file *file_create(struct arena *arena, const struct source *source, enum file_origin origin)
{
    struct file *file = ARENA_NEW(arena, struct file, 1);
    *file = (struct file){.source = source, .origin = origin};
    return file;
}

struct node *node_create(struct arena *arena, enum node_kind kind, struct location location, struct file *file)
{
    struct node *node = ARENA_NEW(arena, struct node, 1);
    *node = (struct node){.kind = kind, .location = location, .file = file};
    return node;
}

struct node *node_append(struct arena *arena, struct node *parent, struct node *child)
{
    parent->children = room_for_one_more(arena, parent->children, parent->count);
    parent->children[parent->count++] = child;
    if (child) {
        parent->depth = MAX(parent->depth, child->depth + 1);
        parent->size += child->size + 1;
    }
    return parent;
}

struct location location_span(struct location first, struct location last)
{
    if (first.source == last.source && last.offset >= first.offset)
        first.length = MAX(first.length, last.offset + last.length - first.offset);
    return first;
}

struct probe_point point_from_node(struct arena *arena, const struct node *node)
{
    struct point_part *parts = ARENA_NEW(arena, struct point_part, node->count);
    for (unsigned i = 0; i < node->count; i++) {
        const struct node *argument = node->children[i]->children[0];
        parts[i].name = node->children[i]->text;
        if (argument && argument->kind == NODE_NUMBER) {
            parts[i].argument = PART_NUMBER;
            parts[i].number = argument->number;
        } else if (argument) {
            parts[i].argument = PART_TEXT;
            parts[i].text = argument->text;
        }
    }
    return (struct probe_point){parts, node->count};
}

const char *point_spelling(struct arena *arena, const struct probe_point *point)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const struct point_part *part = point->parts; part < point->parts + point->count; part++) {
        if (part > point->parts)
            g_string_append_c(text, '.');
        g_string_append(text, part->name);
        if (part->argument == PART_NUMBER)
            g_string_append_printf(text, "(%" PRId64 ")", part->number);
        else if (part->argument == PART_TEXT)
            g_string_append_printf(text, "(\"%s\")", part->text);
    }
    return arena_strdup(arena, text->str);
}

void *room_for_one_more(struct arena *arena, void *list, unsigned count)
{
    bool is_full = count != 1 && (count & (count - 1)) == 0;
    if (!is_full)
        return list;
    void *larger = arena_alloc(arena, MAX(2UL * count, 2) * sizeof(void *));
    return count ? memcpy(larger, list, count * sizeof(void *)) : larger;
}

GHashTable *name_table_create(struct arena *arena)
{
    return arena_own(arena, g_hash_table_new(g_str_hash, g_str_equal), (GDestroyNotify)g_hash_table_unref);
}
