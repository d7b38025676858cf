#include "lib/elf.h"

#include "lib/elf_headers.h"
#include "lib/guarded_map.h"
#include "lib/inflation.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    SMALL_FILE = 1 << 20,
    LARGEST_HOLLOW_FILE = 256 << 20,
    HOLLOW_RATIO = 64,
    SEARCHED_NOTE_BYTES = 4096,
    LONGEST_BUILD_ID = 64,
};

struct open_file {
    struct elf_file file;
    struct timespec written;
    GMutex lock;
    struct inflation **inflations; /* by section */
    uint64_t inflation_room;       /* what its sections may still expand to */
};

static const struct reader no_bytes = {.failed = true};

struct reader elf_file_read(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    struct reader whole = reader_over(file->bytes, file->size);
    return reader_bytes(&whole, offset) ? reader_part(&whole, size) : no_bytes;
}

static char *build_id_at(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return elf_notes_build_id(elf_file_read(file, offset, MIN(size, SEARCHED_NOTE_BYTES)));
}

/* Sections come first: in a separate debug file the segments' offsets mean nothing. */
static char *find_build_id(const struct elf_file *file)
{
    char *id = NULL;
    for (size_t i = 0; !id && i < file->section_count; i++)
        if (file->sections[i].header.sh_type == SHT_NOTE)
            id = build_id_at(file, file->sections[i].header.sh_offset, file->sections[i].header.sh_size);
    for (size_t i = 0; !id && i < file->segment_count; i++)
        if (file->segments[i].p_type == PT_NOTE)
            id = build_id_at(file, file->segments[i].p_offset, file->segments[i].p_filesz);
    return id;
}

static bool read_headers(struct elf_file *file, GError **error)
{
    if (!elf_headers_read(file))
        return fail(error, "%s is not an ELF file", file->path);
    file->build_id = find_build_id(file);
    ((struct open_file *)file)->inflations = g_new0(struct inflation *, file->section_count);
    return true;
}

static struct elf_file *create(int descriptor, const char *path)
{
    struct open_file *open = g_atomic_rc_box_new0(struct open_file);
    open->file = (struct elf_file){.path = g_strdup(path), .descriptor = descriptor};
    open->inflation_room = inflation_limit(0);
    g_mutex_init(&open->lock);
    return &open->file;
}

static bool map_bytes(struct elf_file *file, size_t size, GError **error)
{
    if (size < sizeof(Elf32_Ehdr))
        return fail(error, "%s is not an ELF file", file->path);
    file->size = size;
    file->bytes = guarded_map(file->descriptor, size);
    return file->bytes || fail_errno(error, "cannot read %s", file->path);
}

/* Holes cost their owner nothing, but a table of them could take hours to read. */
static uint64_t stored_size(int descriptor, const struct stat *status)
{
    uint64_t size = (uint64_t)status->st_size, blocks = (uint64_t)status->st_blocks * S_BLKSIZE;
    /* A file system that compresses has few blocks too. */
    return blocks < size && (uint64_t)lseek(descriptor, 0, SEEK_HOLE) < size ? blocks : size;
}

struct elf_file *elf_file_open(int descriptor, const char *path, GError **error)
{
    g_autoptr(elf_file_t) file = create(descriptor, path);
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    uint64_t stored = stored_size(descriptor, &status);
    if (status.st_size > LARGEST_HOLLOW_FILE && (uint64_t)status.st_size / HOLLOW_RATIO > stored) {
        fail(error, "%s is very large, and nearly all holes", path);
        return NULL;
    }
    ((struct open_file *)file)->written = status.st_mtim;
    ((struct open_file *)file)->inflation_room = inflation_limit(stored);
    return map_bytes(file, (size_t)status.st_size, error) && read_headers(file, error) ? g_steal_pointer(&file) : NULL;
}

struct elf_file *elf_file_from_memory(const void *image, size_t size, const char *name, GError **error)
{
    g_autoptr(elf_file_t) file = create(-1, name);
    if (!map_bytes(file, size, error))
        return NULL;
    memcpy((void *)file->bytes, image, size);
    return read_headers(file, error) ? g_steal_pointer(&file) : NULL;
}

struct elf_file *elf_file_retain(struct elf_file *file)
{
    return g_atomic_rc_box_acquire(file);
}

static void clear(void *object)
{
    struct open_file *open = object;
    struct elf_file *file = &open->file;
    for (size_t i = 0; i < file->section_count; i++) {
        g_free((char *)file->sections[i].name);
        inflation_destroy(open->inflations[i]);
    }
    if (file->descriptor >= 0)
        close(file->descriptor);
    guarded_unmap(file->bytes, file->size);
    g_mutex_clear(&open->lock);
    g_free(open->inflations);
    g_free(file->sections);
    g_free(file->segments);
    g_free(file->build_id);
    g_free(file->path);
}

void elf_file_release(struct elf_file *file)
{
    if (file)
        g_atomic_rc_box_release_full(file, clear);
}

bool elf_file_changed(const struct elf_file *file)
{
    const struct timespec *written = &((const struct open_file *)file)->written;
    struct stat now;
    return file->descriptor >= 0 && (fstat(file->descriptor, &now) != 0 || (size_t)now.st_size != file->size ||
                                     now.st_mtim.tv_sec != written->tv_sec || now.st_mtim.tv_nsec != written->tv_nsec);
}

bool elf_file_freeze(struct elf_file *file)
{
    if (file->descriptor < 0 || file->size > SMALL_FILE)
        return !elf_file_changed(file);
    if (!guarded_map_freeze(file->bytes, file->descriptor, file->size) || elf_file_changed(file))
        return false;
    close(file->descriptor);
    file->descriptor = -1;
    return true;
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    return NULL;
}

bool elf_file_offset_to_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const GElf_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static const GElf_Phdr *segment_at(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const GElf_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

bool elf_file_address_to_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    const GElf_Phdr *segment = segment_at(file, address);
    if (segment)
        *offset = address - segment->p_vaddr + segment->p_offset;
    return segment != NULL;
}

struct reader elf_file_read_at(const struct elf_file *file, uint64_t address)
{
    const GElf_Phdr *segment = segment_at(file, address);
    if (!segment)
        return no_bytes;
    uint64_t skipped = address - segment->p_vaddr;
    return elf_file_read(file, segment->p_offset + skipped, segment->p_filesz - skipped);
}

static bool has_gnu_compression(const struct elf_section *section)
{
    return g_str_has_prefix(section->name, ".zdebug_");
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->section_count; i++) {
        const struct elf_section *section = &file->sections[i];
        if (section->header.sh_type != SHT_NOBITS &&
            (!strcmp(section->name, name) || (has_gnu_compression(section) && !strcmp(section->name + 2, name + 1))))
            return section;
    }
    return NULL;
}

static struct inflation *start_inflation(struct open_file *open, const struct elf_section *section, struct reader bytes)
{
    const struct elf_file *file = &open->file;
    enum compression method = COMPRESSION_ZLIB;
    uint64_t size;
    if (section->header.sh_flags & SHF_COMPRESSED) {
        method = (uint32_t)reader_unsigned(&bytes, file->word_size);
        size = reader_unsigned(&bytes, file->word_size);
        reader_bytes(&bytes, file->word_size);
    } else {
        reader_bytes(&bytes, strlen("ZLIB"));
        size = __builtin_bswap64(reader_unsigned(&bytes, 8));
    }
    struct inflation *inflation = size <= open->inflation_room ? inflation_create(method, bytes, size) : NULL;
    if (inflation)
        open->inflation_room -= size;
    return inflation;
}

struct reader elf_file_read_section_start(struct elf_file *file, const struct elf_section *section, uint64_t needed)
{
    if (!section || section->header.sh_type == SHT_NOBITS)
        return no_bytes;
    struct reader bytes = elf_file_read(file, section->header.sh_offset, section->header.sh_size);
    if (!(section->header.sh_flags & SHF_COMPRESSED) && !has_gnu_compression(section))
        return bytes;
    struct open_file *open = (struct open_file *)file;
    struct inflation **inflation = &open->inflations[section - file->sections];
    g_mutex_lock(&open->lock);
    if (!*inflation)
        *inflation = start_inflation(open, section, bytes);
    bytes = *inflation ? inflation_read(*inflation, needed) : no_bytes;
    g_mutex_unlock(&open->lock);
    return bytes;
}

struct reader elf_file_read_section(struct elf_file *file, const struct elf_section *section)
{
    return elf_file_read_section_start(file, section, UINT64_MAX);
}

bool elf_next_note(struct reader *notes, struct elf_note *note)
{
    uint64_t owner_size = reader_unsigned(notes, 4), size = reader_unsigned(notes, 4);
    note->type = (uint32_t)reader_unsigned(notes, 4);
    struct reader owner = reader_part(notes, (owner_size + 3) & ~UINT64_C(3));
    note->owner = reader_string(&owner) ?: "";
    note->description = reader_part(notes, size);
    reader_bytes(notes, MIN(-size % 4, reader_left(notes)));
    return !notes->failed;
}

char *elf_build_id_text(struct reader id)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < LONGEST_BUILD_ID && reader_left(&id); i++)
        g_string_append_printf(text, "%02x", (unsigned)reader_unsigned(&id, 1));
    return g_string_free(text, FALSE);
}

char *elf_notes_build_id(struct reader notes)
{
    for (struct elf_note note; elf_next_note(&notes, &note);)
        if (note.type == NT_GNU_BUILD_ID && !strcmp(note.owner, "GNU") && reader_left(&note.description) >= 2)
            return elf_build_id_text(note.description);
    return NULL;
}
