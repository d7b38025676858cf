/* Only the records' fixed parts are read in passing; names, lines and code are read when they are asked for. */
#include "runtime/stacks/names/jitdump.h"

#include "lib/arena.h"
#include "lib/harmless.h"
#include "runtime/stacks/names/ranges.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define V8_PADDING 0xdeadbeefU

enum {
    MAGIC = 0x4a695444,
    FLAG_PROCESSOR_CLOCK = 1,
    FILE_HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    LOAD_FIELDS_SIZE = 40,
    LONGEST_FIXED_PART = 64,
    LARGEST_RECORD = 64 << 20,
    LONGEST_NAME = 4096,
    MOST_CODES = 1 << 23,
    V8_LINE_SHIFT = 64, /* V8 adds the size of the ELF header that perf puts before the code */
    V8_SPOILT_BYTES = 16,
    STDIO_BLOCK = 4096,
};

enum record_kind {
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_LINES = 2,
    RECORD_UNWINDING = 4,
};

/* A part of the file, read on first use. */
struct extent {
    uint64_t offset, size;
    const void *bytes;
};

struct line {
    uint64_t offset;
    const char *file;
    uint32_t number, order;
};

/* What a load record gave; its moves share it. */
struct body {
    uint64_t index, first_address;
    struct extent name, code, line_record, unwinding;
    struct line *lines;
    size_t line_count;
    struct placement *latest;
};

struct placement {
    struct jit_code code;
    uint64_t arrived, left;
    struct body *body;
};

struct jitdump {
    int descriptor;
    struct arena *arena;
    uint64_t position, latest_time;
    bool is_of_v8, has_times, is_damaged, is_unfinished, is_held_back;
    GPtrArray *placements;
    struct ranges by_address;
    GHashTable *by_index;
    /* These records come before the load that they are about. */
    struct extent next_lines, next_unwinding;
    uint64_t next_lines_address;
};

struct jitdump *jitdump_create(int descriptor)
{
    struct arena *arena = arena_create();
    struct jitdump *dump = ARENA_NEW(arena, struct jitdump, 1);
    *dump = (struct jitdump){.descriptor = descriptor, .arena = arena, .placements = arena_list(arena)};
    dump->by_index = g_hash_table_new(g_int64_hash, g_int64_equal);
    return dump;
}

void jitdump_destroy(struct jitdump *dump)
{
    if (!dump)
        return;
    g_hash_table_destroy(dump->by_index);
    ranges_clear(&dump->by_address);
    arena_destroy(dump->arena);
}

static struct reader read_into(const struct jitdump *dump, void *buffer, size_t size, uint64_t offset)
{
    ssize_t got = pread(dump->descriptor, buffer, size, (off_t)offset);
    return reader_over(buffer, got > 0 ? (size_t)got : 0);
}

static struct reader read_extent(struct jitdump *dump, struct extent *extent)
{
    if (!extent->bytes && extent->size) {
        struct reader bytes = read_into(dump, arena_alloc(dump->arena, extent->size), extent->size, extent->offset);
        extent->bytes = reader_bytes(&bytes, extent->size);
        if (!extent->bytes)
            extent->size = 0;
    }
    return extent->size ? reader_over(extent->bytes, extent->size) : (struct reader){.failed = true};
}

static void place(struct jitdump *dump, struct body *body, uint64_t address, uint64_t time)
{
    if (body->latest)
        body->latest->left = time;
    body->latest = ARENA_NEW(dump->arena, struct placement, 1);
    *body->latest = (struct placement){{address, body->code.size}, time, UINT64_MAX, body};
    ranges_add(&dump->by_address, address, body->code.size, dump->placements->len);
    g_ptr_array_add(dump->placements, body->latest);
}

static void take_load(struct jitdump *dump, struct reader fields, struct extent record, uint64_t time)
{
    reader_bytes(&fields, 16); /* pid, tid and vma */
    uint64_t address = reader_unsigned(&fields, 8), size = reader_unsigned(&fields, 8);
    if (record.size <= LOAD_FIELDS_SIZE || size >= record.size - LOAD_FIELDS_SIZE)
        return;
    struct body *body = ARENA_NEW(dump->arena, struct body, 1);
    body->index = reader_unsigned(&fields, 8);
    body->first_address = address;
    body->name = (struct extent){.offset = record.offset + LOAD_FIELDS_SIZE,
                                 .size = MIN(record.size - LOAD_FIELDS_SIZE - size, LONGEST_NAME)};
    body->code = (struct extent){.offset = record.offset + record.size - size, .size = size};
    if (dump->next_lines_address == address)
        body->line_record = dump->next_lines;
    body->unwinding = dump->next_unwinding;
    dump->next_lines = dump->next_unwinding = (struct extent){0};
    g_hash_table_replace(dump->by_index, &body->index, body);
    place(dump, body, address, time);
}

static void take_move(struct jitdump *dump, struct reader fields, uint64_t time)
{
    reader_bytes(&fields, 16);
    uint64_t from = reader_unsigned(&fields, 8), to = reader_unsigned(&fields, 8);
    reader_bytes(&fields, 8);
    uint64_t index = reader_unsigned(&fields, 8);
    struct body *body = g_hash_table_lookup(dump->by_index, &index);
    if (!body || body->latest->code.address != from) {
        /* Some writers number a move as they would a new load. */
        const struct range *last = ranges_find(&dump->by_address, from);
        body = last ? ((struct placement *)dump->placements->pdata[last->value])->body : NULL;
    }
    if (!fields.failed && body && body->latest->code.address == from)
        place(dump, body, to, time);
}

static bool read_file_header(struct jitdump *dump)
{
    uint8_t buffer[FILE_HEADER_SIZE];
    struct reader header = read_into(dump, buffer, sizeof buffer, 0);
    uint64_t magic = reader_unsigned(&header, 4);
    reader_bytes(&header, 4); /* the version */
    uint64_t size = reader_unsigned(&header, 4);
    reader_bytes(&header, 4); /* the machine */
    dump->is_of_v8 = reader_unsigned(&header, 4) == V8_PADDING;
    reader_bytes(&header, 12); /* the pid and the time */
    dump->has_times = !(reader_unsigned(&header, 8) & FLAG_PROCESSOR_CLOCK);
    if (header.failed || magic != MAGIC || size < FILE_HEADER_SIZE)
        return false;
    dump->position = size;
    return true;
}

static bool read_record(struct jitdump *dump, uint64_t file_size)
{
    uint8_t buffer[LONGEST_FIXED_PART];
    struct reader fields = read_into(dump, buffer, sizeof buffer, dump->position);
    uint64_t kind = reader_unsigned(&fields, 4), size = reader_unsigned(&fields, 4), time = reader_unsigned(&fields, 8);
    if (fields.failed || size < RECORD_HEADER_SIZE)
        return false;
    if (dump->position + size > file_size) {
        /* If the process ran on after it began this record, it may have begun others. */
        dump->is_held_back = time >= dump->latest_time;
        dump->latest_time = MAX(dump->latest_time, time);
        return false;
    }
    /* Records that we pass over could replace earlier ones, so none can be believed. */
    dump->is_damaged = size > LARGEST_RECORD || dump->placements->len == MOST_CODES;
    if (dump->is_damaged)
        return false;
    struct extent record = {.offset = dump->position + RECORD_HEADER_SIZE, .size = size - RECORD_HEADER_SIZE};
    fields = reader_part(&fields, MIN(record.size, reader_left(&fields)));
    if (kind == RECORD_LOAD) {
        take_load(dump, fields, record, time);
    } else if (kind == RECORD_MOVE) {
        take_move(dump, fields, time);
    } else if (kind == RECORD_LINES) {
        dump->next_lines = record;
        dump->next_lines_address = reader_unsigned(&fields, 8);
    } else if (kind == RECORD_UNWINDING) {
        dump->next_unwinding = record;
    }
    dump->latest_time = MAX(dump->latest_time, time);
    dump->position += size;
    return true;
}

static void catch_up(struct jitdump *dump)
{
    struct stat status;
    if (fstat(dump->descriptor, &status) != 0 || (!dump->position && !read_file_header(dump)))
        return;
    dump->is_held_back = false;
    while (dump->position < (uint64_t)status.st_size && read_record(dump, (uint64_t)status.st_size))
        ;
    dump->is_unfinished = dump->position < (uint64_t)status.st_size;
    dump->is_held_back |= status.st_size % STDIO_BLOCK == 0 && (dump->is_unfinished || dump->is_of_v8);
}

bool jitdump_may_lack_records(const struct jitdump *dump, bool has_exited)
{
    return dump->is_held_back || (dump->is_unfinished && !has_exited);
}

bool jitdump_reaches(const struct jitdump *dump, uint64_t time)
{
    return dump->has_times && dump->latest_time > time;
}

struct query {
    const struct jitdump *dump;
    uint64_t from, until;
    const struct placement *before; /* the last to arrive before the interval */
    const struct placement *during;
    unsigned arrivals;
};

static void consider(void *context, const struct range *range)
{
    struct query *query = context;
    const struct placement *placement = query->dump->placements->pdata[range->value];
    if (placement->arrived > query->until)
        return;
    if (placement->arrived > query->from) {
        query->during = placement;
        query->arrivals++;
    } else if (!query->before || placement->arrived >= query->before->arrived) {
        query->before = placement;
    }
}

const struct jit_code *jitdump_find(struct jitdump *dump, uint64_t address, uint64_t from, uint64_t until)
{
    if (!jitdump_reaches(dump, until))
        catch_up(dump);
    struct query query = {.dump = dump, .from = dump->has_times ? from : 0};
    query.until = dump->has_times ? until : UINT64_MAX;
    ranges_visit(&dump->by_address, address, consider, &query);
    if (query.before && query.before->left <= query.from)
        query.before = NULL;
    if (dump->is_damaged || query.arrivals + (query.before != NULL) != 1)
        return NULL;
    return query.before ? &query.before->code : &query.during->code;
}

bool jitdump_mentions(struct jitdump *dump, uint64_t address)
{
    return ranges_find(&dump->by_address, address) != NULL;
}

static struct body *body_of(const struct jit_code *code)
{
    return ((const struct placement *)code)->body;
}

const char *jitdump_name(struct jitdump *dump, const struct jit_code *code)
{
    struct reader name = read_extent(dump, &body_of(code)->name);
    return reader_string(&name);
}

struct reader jitdump_bytes(struct jitdump *dump, const struct jit_code *code)
{
    struct body *body = body_of(code);
    const char *name = jitdump_name(dump, code);
    if (name) /* the record may be padded at its end */
        body->code.offset = body->name.offset + strlen(name) + 1;
    return read_extent(dump, &body->code);
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return a->offset != b->offset ? (a->offset > b->offset) - (a->offset < b->offset) : (int)(a->order - b->order);
}

/* V8 calls a function "JS:*NAME PATH:LINE:COLUMN". NULL if there is no such path. */
static const char *v8_script(struct jitdump *dump, const char *name)
{
    const char *space = name ? strstr(name, " /") ?: strstr(name, " file:") : NULL;
    char *path = space ? arena_strdup(dump->arena, space + 1) : NULL;
    for (int i = 0; path && i < 2; i++) {
        char *colon = strrchr(path, ':');
        if (!colon)
            return NULL;
        *colon = '\0';
    }
    return path;
}

/* Node 20 writes a script's path after freeing it, so its first bytes are the allocator's, with NULs among them. */
static const char *read_v8_file(struct reader *record, const char *script)
{
    struct reader start = *record;
    const char *file = reader_string(record);
    if (file && *file && is_harmless(file))
        return file;
    size_t size = script ? strlen(script) + 1 : 0, spoilt = MIN(size - 1, V8_SPOILT_BYTES);
    const char *bytes = script ? reader_bytes(&start, size) : NULL;
    *record = start;
    return bytes && !memcmp(bytes + spoilt, script + spoilt, size - spoilt) ? script : NULL;
}

/* A list with one senseless entry gives no lines at all. */
static void read_lines(struct jitdump *dump, const struct jit_code *code)
{
    enum {
        SMALLEST_ENTRY = 17,
    };
    struct body *body = body_of(code);
    struct reader record = read_extent(dump, &body->line_record);
    reader_bytes(&record, 8);
    uint64_t count = reader_unsigned(&record, 8), start = body->first_address + (dump->is_of_v8 ? V8_LINE_SHIFT : 0);
    count = MIN(count, reader_left(&record) / SMALLEST_ENTRY);
    body->lines = ARENA_NEW(dump->arena, struct line, count + 1);
    const char *file = NULL, *script = dump->is_of_v8 ? v8_script(dump, jitdump_name(dump, code)) : NULL;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = reader_unsigned(&record, 8) - start;
        uint32_t number = (uint32_t)reader_unsigned(&record, 8); /* the upper half is a column */
        const char *name = dump->is_of_v8 ? read_v8_file(&record, script) : reader_string(&record);
        if (!name || (dump->is_of_v8 && offset > code->size))
            return;
        if (strcmp(name, "\xff") != 0) /* which stands for the one before */
            file = name;
        body->lines[i] = (struct line){offset, file, number, i};
    }
    body->line_count = count;
    qsort(body->lines, count, sizeof *body->lines, compare_lines);
}

uint32_t jitdump_line(struct jitdump *dump, const struct jit_code *code, uint64_t offset, const char **file)
{
    struct body *body = body_of(code);
    if (!body->lines)
        read_lines(dump, code);
    size_t after = 0;
    while (after < body->line_count && body->lines[after].offset <= offset)
        after++;
    *file = after ? body->lines[after - 1].file : NULL;
    return *file ? body->lines[after - 1].number : 0;
}

struct reader jitdump_eh_frame(struct jitdump *dump, const struct jit_code *code, uint64_t *address)
{
    struct reader record = read_extent(dump, &body_of(code)->unwinding);
    uint64_t size = reader_unsigned(&record, 8), table_size = reader_unsigned(&record, 8);
    reader_bytes(&record, 8);
    if (size <= table_size)
        return (struct reader){.failed = true};
    *address = code->address + ((code->size + 7) & ~UINT64_C(7));
    /* The specification puts the search table first, but writers follow perf and start with a CIE, whose id is 0. */
    struct reader start = record;
    if (reader_unsigned(&start, 8) >> 32)
        reader_bytes(&record, table_size);
    return reader_part(&record, size - table_size);
}
