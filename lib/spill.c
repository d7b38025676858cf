#include "lib/spill.h"

#include "lib/thread.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MOST_SPILLED = 256 << 20,
    MOST_KEPT = 4 << 20, /* of an empty buffer */
    REPORT_EVERY = 64 << 10,
    PAUSE_MS = 1,
};

struct spill {
    struct ring *ring;
    struct spill_words words;
    uint32_t own_awake; /* these two stand in for words that are not shared */
    uint64_t own_spilled;
    GMutex lock;          /* for the ring and `incoming` */
    GByteArray *incoming; /* records, each after a word with its size */
    GByteArray *spare;
    int wake_ups, stop;
    GThread *thread;
};

static void keep_record(void *context, const void *record, size_t size)
{
    g_byte_array_append(context, (const guint8 *)&(uint64_t){size}, sizeof(uint64_t));
    g_byte_array_append(context, record, size);
}

/* With the lock held. */
static void empty_ring(struct spill *spill)
{
    size_t before = spill->incoming->len;
    ring_read(spill->ring, keep_record, spill->incoming);
    __atomic_fetch_add(spill->words.spilled, spill->incoming->len - before, __ATOMIC_RELAXED);
}

static uint64_t spilled(const struct spill *spill)
{
    return __atomic_load_n(spill->words.spilled, __ATOMIC_RELAXED);
}

bool spill_holds_records(const struct spill *spill)
{
    return spilled(spill) > 0;
}

static void *relieve(void *context)
{
    struct spill *spill = context;
    thread_outrank_others();
    struct pollfd events[] = {{spill->stop, .events = POLLIN}, {spill->wake_ups, .events = POLLIN}};
    do {
        /* No other wake-up comes until the reader has answered the last. */
        if (!__atomic_load_n(spill->words.awake, __ATOMIC_SEQ_CST))
            poll(events, G_N_ELEMENTS(events), -1);
        ring_clear_wake_up(spill->wake_ups);
        if (ring_waiting(spill->ring) > spill->ring->size / 8 && spilled(spill) < MOST_SPILLED) {
            g_mutex_lock(&spill->lock);
            empty_ring(spill);
            g_mutex_unlock(&spill->lock);
        }
    } while (poll(events, 1, PAUSE_MS) <= 0);
    return NULL;
}

struct spill *spill_create(struct ring *ring, int map, const struct spill_words *words, GError **error)
{
    struct spill *spill = g_new(struct spill, 1);
    *spill = (struct spill){ring,
                            words ? *words : (struct spill_words){&spill->own_awake, &spill->own_spilled},
                            .incoming = g_byte_array_new(),
                            .spare = g_byte_array_new(),
                            .stop = eventfd(0, EFD_CLOEXEC),
                            .wake_ups = -1};
    g_mutex_init(&spill->lock);
    if (spill->stop < 0)
        fail_errno(error, "cannot wait for the kernel's output");
    else if ((spill->wake_ups = ring_open_wake_ups(map, error)) >= 0)
        spill->thread = thread_start(relieve, spill, error);
    if (spill->thread)
        return spill;
    spill_destroy(spill);
    return NULL;
}

void spill_destroy(struct spill *spill)
{
    if (!spill)
        return;
    if (spill->thread) {
        eventfd_write(spill->stop, 1);
        g_thread_join(spill->thread);
    }
    if (spill->stop >= 0)
        close(spill->stop);
    if (spill->wake_ups >= 0)
        close(spill->wake_ups);
    g_byte_array_unref(spill->incoming);
    g_byte_array_unref(spill->spare);
    g_mutex_clear(&spill->lock);
    g_free(spill);
}

void spill_read(struct spill *spill, ring_handler *handle, void *context)
{
    g_mutex_lock(&spill->lock);
    empty_ring(spill);
    /* The other thread misses a wake-up whose record has just been taken. */
    __atomic_store_n(spill->words.awake, false, __ATOMIC_SEQ_CST);
    GByteArray *records = spill->incoming;
    spill->incoming = spill->spare;
    g_mutex_unlock(&spill->lock);

    for (size_t at = 0, reported = 0; at < records->len;) {
        const uint64_t *size = (const uint64_t *)(records->data + at);
        handle(context, size + 1, *size);
        at += sizeof *size + *size;
        if (at == records->len || at - reported >= REPORT_EVERY) {
            __atomic_fetch_sub(spill->words.spilled, at - reported, __ATOMIC_RELAXED);
            reported = at;
        }
    }
    if (records->len > MOST_KEPT)
        g_free(g_byte_array_steal(records, NULL));
    spill->spare = g_byte_array_set_size(records, 0);
}
