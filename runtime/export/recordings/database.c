#include "runtime/export/recordings/database.h"

#include "lib/dynamic.h"
#include "lib/reader.h"

#include <inttypes.h>
#include <sqlite3.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FORMAT_VERSION = 1,
    APPLICATION_ID = 0x53746170, /* "Stap" */
};

#define KEYS "key1, key2, key3, key4, key5, key6, key7, key8, key9"

/* Types: n is a number, t is text, their capitals may also be NULL, and * is anything. */
static const struct {
    const char *name, *types, *columns;
} tables[TABLE_COUNT + 1] = {
    [TABLE_RUN] = {"run", "tt*Tntttnnn",
                   "stacktap TEXT, script_name TEXT, script, command TEXT, target INTEGER, host TEXT, kernel TEXT, "
                   "losses TEXT, start_ns INTEGER, end_ns INTEGER, end_monotonic_ns INTEGER"},
    [TABLE_SETTINGS] = {"settings", "tt", "kind TEXT, value TEXT"},
    [TABLE_MODULES] = {"modules", "ntTT", "id INTEGER PRIMARY KEY, kind TEXT, path TEXT, build_id TEXT"},
    [TABLE_PLACES] = {"places", "nnnnn",
                      "id INTEGER PRIMARY KEY, module INTEGER, module_offset INTEGER, symbol_offset INTEGER, "
                      "symbol_size INTEGER"},
    [TABLE_NAMES] = {"names", "nnTTn", "place INTEGER, depth INTEGER, function TEXT, file TEXT, line INTEGER"},
    [TABLE_FRAMES] = {"frames", "nnn", "id INTEGER PRIMARY KEY, place INTEGER, address INTEGER"},
    [TABLE_STACKS] = {"stacks", "ntT", "id INTEGER PRIMARY KEY, frames TEXT, truncated TEXT"},
    [TABLE_ADDRESSES] = {"addresses", "nn", "address INTEGER, place INTEGER"},
    [TABLE_GLOBALS] = {"globals", "nttttnnnnnnt",
                       "id INTEGER PRIMARY KEY, name TEXT, type TEXT, key_types TEXT, histogram TEXT, low INTEGER, "
                       "high INTEGER, step INTEGER, shown_at_end INTEGER, count_is_read INTEGER, sum_is_read INTEGER, "
                       "origins TEXT"},
    [TABLE_ELEMENTS] = {"elements", "n**********NNN*",
                        "global INTEGER, " KEYS ", value, count INTEGER, min INTEGER, max INTEGER, moments BLOB"},
    [TABLE_WEIGHTS] = {"weights", "n*********tnn", "global INTEGER, " KEYS ", stage TEXT, count INTEGER, sum INTEGER"},
    [TABLE_ANSWERS] = {"answers", "t*", "primitive TEXT, value"},
    [TABLE_COUNT] = {"checksum", "N", "value INTEGER"},
};

// clang-format off
#define SQLITE_FUNCTIONS(X) \
    X(sqlite3_open_v2) X(sqlite3_close) X(sqlite3_exec) X(sqlite3_errmsg) \
    X(sqlite3_limit) X(sqlite3_free) X(sqlite3_serialize) X(sqlite3_deserialize) \
    X(sqlite3_prepare_v2) X(sqlite3_step) X(sqlite3_reset) X(sqlite3_finalize) \
    X(sqlite3_clear_bindings) X(sqlite3_bind_int64) X(sqlite3_bind_text) X(sqlite3_bind_blob) \
    X(sqlite3_column_type) X(sqlite3_column_int64) X(sqlite3_column_text) X(sqlite3_column_bytes)
// clang-format on

static struct {
#define DECLARE(name) typeof(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    SQLITE_FUNCTIONS(DECLARE)
} sql;

struct database {
    sqlite3 *handle;
    sqlite3_stmt *statements[TABLE_COUNT];
    uint64_t checksum; /* the sum of the rows' hashes */
    uint64_t row_counts[TABLE_COUNT];
    char *failure;
};

static struct database *open_in_memory(GError **error)
{
#define SYMBOL(name) DYNAMIC_SYMBOL(sql, name),
    static const struct dynamic_symbol symbols[] = {SQLITE_FUNCTIONS(SYMBOL)};
    if (!dynamic_load("libsqlite3.so.0", "libsqlite3-0", symbols, G_N_ELEMENTS(symbols), error))
        return NULL;
    struct database *database = g_new0(struct database, 1);
    sql.sqlite3_open_v2(":memory:", &database->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    return database;
}

void database_destroy(struct database *database)
{
    if (!database)
        return;
    for (enum table table = 0; table < TABLE_COUNT; table++)
        sql.sqlite3_finalize(database->statements[table]);
    sql.sqlite3_close(database->handle);
    g_free(database->failure);
    g_free(database);
}

static void check_result(struct database *database, int result)
{
    if (result != SQLITE_OK && result != SQLITE_DONE && !database->failure)
        database->failure = g_strdup(sql.sqlite3_errmsg(database->handle));
}

static void execute(struct database *database, const char *statements)
{
    check_result(database, sql.sqlite3_exec(database->handle, statements, NULL, NULL, NULL));
}

static char *definition_of(enum table table)
{
    return g_strdup_printf("CREATE TABLE %s (%s)", tables[table].name, tables[table].columns);
}

/* A table with a primary key is read in its order, not as it was written; in the others, order matters. */
static void add_to_checksum(struct database *database, enum table table, const struct cell *row)
{
    uint64_t hash = table;
    if (!g_str_has_prefix(tables[table].columns, "id "))
        hash += ++database->row_counts[table] << 8;
    for (size_t i = 0; tables[table].types[i]; i++) {
        hash += row[i].type;
        if (row[i].type == CELL_NUMBER)
            hash = XXH64(&row[i].number, sizeof row[i].number, hash);
        else
            hash = XXH64(row[i].length ? row[i].bytes : "", row[i].length, hash);
    }
    database->checksum += hash;
}

struct database *database_create(GError **error)
{
    struct database *database = open_in_memory(error);
    if (!database)
        return NULL;
    g_autofree char *header =
        g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d; BEGIN", APPLICATION_ID, FORMAT_VERSION);
    execute(database, header);
    for (enum table table = 0; table <= TABLE_COUNT; table++) {
        g_autofree char *definition = definition_of(table);
        execute(database, definition);
    }
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        g_autoptr(GString) insert = g_string_new(NULL);
        g_string_printf(insert, "INSERT INTO %s VALUES (?", tables[table].name);
        for (size_t i = 1; tables[table].types[i]; i++)
            g_string_append(insert, ",?");
        g_string_append_c(insert, ')');
        check_result(database,
                     sql.sqlite3_prepare_v2(database->handle, insert->str, -1, &database->statements[table], NULL));
    }
    return database;
}

static int bind_cell(sqlite3_stmt *statement, int index, const struct cell *cell)
{
    switch (cell->type) {
    case CELL_NUMBER:
        return sql.sqlite3_bind_int64(statement, index, cell->number);
    case CELL_TEXT:
        return sql.sqlite3_bind_text(statement, index, cell->bytes, (int)cell->length, SQLITE_STATIC);
    case CELL_BLOB:
        return sql.sqlite3_bind_blob(statement, index, cell->bytes, (int)cell->length, SQLITE_STATIC);
    default:
        return SQLITE_OK;
    }
}

void database_insert(struct database *database, enum table table, const struct cell *row)
{
    sqlite3_stmt *statement = database->statements[table];
    if (database->failure)
        return;
    for (int i = 0; tables[table].types[i]; i++)
        check_result(database, bind_cell(statement, i + 1, &row[i]));
    check_result(database, sql.sqlite3_step(statement));
    sql.sqlite3_reset(statement);
    sql.sqlite3_clear_bindings(statement);
    add_to_checksum(database, table, row);
}

static bool write_image(FILE *out, const void *content, GError **error)
{
    const struct database *database = content;
    sqlite3_int64 size = 0;
    unsigned char *image = database->failure ? NULL : sql.sqlite3_serialize(database->handle, "main", &size, 0);
    if (!image)
        return fail(error, "cannot make the recording: %s", database->failure ? database->failure : "out of memory");
    fwrite(image, 1, size, out);
    sql.sqlite3_free(image);
    return true;
}

bool database_save(struct database *database, const char *path, struct file_owner owner, GError **error)
{
    g_autofree char *last =
        g_strdup_printf("INSERT INTO checksum VALUES (%" PRId64 "); COMMIT", (int64_t)database->checksum);
    execute(database, last);
    return output_file_write(path, owner, write_image, database, error);
}

/* Before SQLite sees the file, so that each kind of wrong file gets its own message. */
static bool check_header(const void *bytes, size_t size, GError **error)
{
    static const char magic[] = "SQLite format 3";
    struct reader reader = reader_over(bytes, size);
    const char *start = reader_bytes(&reader, 60);
    uint32_t version = GUINT32_FROM_BE((uint32_t)reader_unsigned(&reader, 4));
    reader_bytes(&reader, 4);
    uint32_t application = GUINT32_FROM_BE((uint32_t)reader_unsigned(&reader, 4));
    if (reader.failed || memcmp(start, magic, sizeof magic) != 0 || application != APPLICATION_ID || version == 0)
        return fail(error, "not a stacktap recording");
    if (version > FORMAT_VERSION)
        return fail(error,
                    "it is a version %u recording, and this stacktap reads up to version %d; use a newer stacktap",
                    version, FORMAT_VERSION);
    return true;
}

static bool query_gives(struct database *database, const char *query, const char *expected)
{
    sqlite3_stmt *statement = NULL;
    sql.sqlite3_prepare_v2(database->handle, query, -1, &statement, NULL);
    bool gives = statement && sql.sqlite3_step(statement) == SQLITE_ROW &&
                 g_strcmp0((const char *)sql.sqlite3_column_text(statement, 0), expected) == 0;
    sql.sqlite3_finalize(statement);
    return gives;
}

/* Our very definitions: a view or a computed column in a table's place would run the file's own code. */
static bool check_schema(struct database *database, GError **error)
{
    for (enum table table = 0; table <= TABLE_COUNT; table++) {
        g_autofree char *definition = definition_of(table);
        g_autofree char *query = g_strdup_printf(
            "SELECT group_concat(sql) FROM sqlite_master WHERE name = '%s' COLLATE NOCASE", tables[table].name);
        g_autofree char *check = g_strdup_printf("PRAGMA quick_check(%s)", tables[table].name);
        if (!query_gives(database, query, definition) || !query_gives(database, check, "ok"))
            return fail(error, "the recording is damaged: it is cut short, or its table '%s' is broken",
                        tables[table].name);
    }
    return true;
}

bool database_row_fits(enum table table, const struct cell *row)
{
    static const char *const allowed[] = {
        [CELL_NULL] = "NT*", [CELL_NUMBER] = "nN*", [CELL_TEXT] = "tT*", [CELL_BLOB] = "*"};
    for (const char *wanted = tables[table].types; *wanted; wanted++, row++)
        if (!strchr(allowed[row->type], *wanted) || (row->type == CELL_TEXT && strlen(row->bytes) != row->length))
            return false;
    return true;
}

static bool read_cell(sqlite3_stmt *statement, int index, struct cell *cell)
{
    int type = sql.sqlite3_column_type(statement, index);
    if (type == SQLITE_INTEGER) {
        *cell = number_cell(sql.sqlite3_column_int64(statement, index));
    } else if (type != SQLITE_NULL) {
        const char *bytes = (const char *)sql.sqlite3_column_text(statement, index);
        *cell = blob_cell(bytes ? bytes : "", bytes ? sql.sqlite3_column_bytes(statement, index) : 0);
        cell->type = type == SQLITE_TEXT ? CELL_TEXT : CELL_BLOB;
    }
    return type != SQLITE_FLOAT;
}

static bool read_table(struct database *database, enum table table, row_reader *read_row, void *context, GError **error)
{
    g_autofree char *query = g_strdup_printf("SELECT * FROM %s NOT INDEXED ORDER BY rowid", tables[table].name);
    sqlite3_stmt **statement = &database->statements[table];
    sql.sqlite3_prepare_v2(database->handle, query, -1, statement, NULL);
    for (size_t number = 1;; number++) {
        int result = sql.sqlite3_step(*statement);
        if (result == SQLITE_DONE)
            return true;
        struct cell row[MAX_CELLS] = {0};
        bool is_valid = result == SQLITE_ROW;
        for (int i = 0; is_valid && tables[table].types[i]; i++)
            is_valid = read_cell(*statement, i, &row[i]);
        if (!is_valid || !database_row_fits(table, row) || !read_row(context, row))
            return fail(error, "the recording is damaged: row %zu of its table '%s' is not valid", number,
                        tables[table].name);
        add_to_checksum(database, table, row);
    }
}

static bool check_checksum(struct database *database, GError **error)
{
    g_autofree char *query =
        g_strdup_printf("SELECT value IS NULL OR value = %" PRId64 " FROM checksum", (int64_t)database->checksum);
    return query_gives(database, query, "1") || fail(error, "the recording is damaged: its checksum does not match");
}

bool database_read(const void *bytes, size_t size, row_reader *const readers[TABLE_COUNT], void *context,
                   GError **error)
{
    struct database *database = check_header(bytes, size, error) ? open_in_memory(error) : NULL;
    if (!database)
        return false;
    sql.sqlite3_deserialize(database->handle, "main", (unsigned char *)bytes, (sqlite3_int64)size, (sqlite3_int64)size,
                            SQLITE_DESERIALIZE_READONLY);
    sql.sqlite3_limit(database->handle, SQLITE_LIMIT_LENGTH, (int)MIN(size + 4096, INT_MAX));
    execute(database, "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON");
    bool is_read = check_schema(database, error);
    for (enum table table = 0; is_read && table < TABLE_COUNT; table++)
        is_read = read_table(database, table, readers[table], context, error);
    is_read = is_read && check_checksum(database, error);
    database_destroy(database);
    return is_read;
}
