/*
 * The SQLite file under a recording: its tables, its version and its checksum. The database is built and read in
 * memory, so SQLite never opens a path.
 */
#pragma once

#include "lib/output_file.h"

#include <stdint.h>

/* Rows refer only to earlier tables. */
enum table {
    TABLE_RUN,
    TABLE_SETTINGS,
    TABLE_MODULES,
    TABLE_PLACES,
    TABLE_NAMES,
    TABLE_FRAMES,
    TABLE_STACKS,
    TABLE_ADDRESSES,
    TABLE_GLOBALS,
    TABLE_ELEMENTS,
    TABLE_WEIGHTS,
    TABLE_ANSWERS,
    TABLE_COUNT,
};

enum {
    MAX_CELLS = 16,
};

struct cell {
    enum {
        CELL_NULL,
        CELL_NUMBER,
        CELL_TEXT, /* has no NUL but its last */
        CELL_BLOB,
    } type;
    int64_t number;
    const char *bytes;
    size_t length;
};

static inline struct cell number_cell(uint64_t number)
{
    return (struct cell){.type = CELL_NUMBER, .number = (int64_t)number};
}

static inline struct cell text_cell(const char *text)
{
    return (struct cell){.type = text ? CELL_TEXT : CELL_NULL, .bytes = text, .length = text ? strlen(text) : 0};
}

static inline struct cell blob_cell(const void *bytes, size_t length)
{
    return (struct cell){.type = CELL_BLOB, .bytes = bytes, .length = length};
}

struct database *database_create(GError **error);
void database_destroy(struct database *database);
/* `row` has a cell for each column. A failure shows in database_save. */
void database_insert(struct database *database, enum table table, const struct cell *row);
bool database_save(struct database *database, const char *path, struct file_owner owner, GError **error);

/* Whether the cells have the types that the schema gives. */
bool database_row_fits(enum table table, const struct cell *row);

/* Takes a row that fits. False if it makes no sense. */
typedef bool row_reader(void *context, const struct cell *row);
/* Passes every row of every table, in order, to its table's reader. The error does not name the file. */
typedef bool row_source(const void *bytes, size_t size, row_reader *const readers[TABLE_COUNT], void *context,
                        GError **error);
row_source database_read;
