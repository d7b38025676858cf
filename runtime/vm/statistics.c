#include "runtime/vm/statistics.h"

#include <inttypes.h>
#include <string.h>

enum {
    BAR_WIDTH = 50,
    EMPTY_ROWS_SHOWN = 2, /* on each side of one that is not empty */
    LABEL_SIZE = 24,
};

void aggregate_sample(struct aggregate *aggregate, const struct histogram *histogram, int64_t sample)
{
    aggregate_add(aggregate, sample);
    aggregate_add_square(aggregate, sample);
    if (histogram->kind == HISTOGRAM_LOG)
        aggregate->buckets[log_bucket(sample)]++;
    else if (histogram->kind == HISTOGRAM_LINEAR)
        aggregate->buckets[linear_bucket(sample, histogram->low, histogram->step, histogram->buckets)]++;
}

static __uint128_t widen(struct wide wide)
{
    return (__uint128_t)wide.high << 64 | wide.low;
}

/*
 * The sample variance, rounded down. The sum of squares may have wrapped, but the sum of squared distances from the
 * rounded mean follows from it modulo 2^128, and is below that whenever the variance fits in a long.
 */
static int64_t variance(const struct aggregate *aggregate)
{
    __uint128_t count = aggregate->count, range = (uint64_t)aggregate->max - (uint64_t)aggregate->min;
    if (count < 2)
        return 0;
    if (range * range / 2 / (count - 1) > INT64_MAX)
        return INT64_MAX;
    __int128_t sum = (__int128_t)widen(aggregate->sum);
    __uint128_t mean = sum / (__int128_t)count, rest = sum % (__int128_t)count;
    __uint128_t distances = widen(aggregate->squares) - 2 * mean * (__uint128_t)sum + count * mean * mean;
    __uint128_t result = (distances - (rest * rest + count - 1) / count) / (count - 1);
    return result > INT64_MAX ? INT64_MAX : (int64_t)result;
}

int64_t aggregate_extract(const struct aggregate *aggregate, enum extractor extractor)
{
    if (!aggregate->count)
        return 0;
    switch (extractor) {
    case EXTRACT_COUNT:
        return (int64_t)aggregate->count;
    case EXTRACT_SUM:
        return (int64_t)aggregate->sum.low;
    case EXTRACT_MIN:
        return aggregate->min;
    case EXTRACT_MAX:
        return aggregate->max;
    case EXTRACT_AVG:
        return ir_evaluate(OP_DIVIDE, (int64_t)aggregate->sum.low, (int64_t)aggregate->count);
    case EXTRACT_VARIANCE:
        return variance(aggregate);
    }
    return 0;
}

static int label_bucket(const struct histogram *histogram, int bucket, char label[LABEL_SIZE])
{
    const char *sign = "";
    uint64_t value = 0;
    if (histogram->kind == HISTOGRAM_LINEAR) {
        int last = (int)histogram->buckets - 1;
        sign = bucket == 0 ? "<" : bucket == last ? ">" : "";
        value = (uint64_t)histogram->low + (uint64_t)histogram->step * (CLAMP(bucket, 1, last - 1) - 1);
    } else if (bucket > LOG_ZERO_BUCKET) {
        value = 1ULL << (bucket - LOG_ZERO_BUCKET - 1);
    } else if (bucket < LOG_ZERO_BUCKET) {
        value = 0 - (1ULL << (LOG_ZERO_BUCKET - 1 - bucket));
    }
    return g_snprintf(label, LABEL_SIZE, "%s%" PRId64, sign, (int64_t)value);
}

static bool has_negatives(const struct aggregate *logarithmic)
{
    for (int bucket = 0; bucket < LOG_ZERO_BUCKET; bucket++)
        if (logarithmic->buckets[bucket])
            return true;
    return false;
}

static bool is_shown(const struct aggregate *aggregate, const struct histogram *histogram, int bucket)
{
    int last = (int)histogram->buckets - 1;
    if (histogram->kind == HISTOGRAM_LINEAR && (bucket == 0 || bucket == last))
        return aggregate->buckets[bucket];
    if (histogram->kind == HISTOGRAM_LOG && bucket < LOG_ZERO_BUCKET && !has_negatives(aggregate))
        return false;
    for (int near = MAX(bucket - EMPTY_ROWS_SHOWN, 0); near <= MIN(bucket + EMPTY_ROWS_SHOWN, last); near++)
        if (aggregate->buckets[near])
            return true;
    return false;
}

void aggregate_draw(const struct aggregate *aggregate, const struct histogram *histogram, GString *out)
{
    char label[LABEL_SIZE], bar[BAR_WIDTH + 1] = "";
    int buckets = (int)histogram->buckets, label_width = strlen("value");
    uint64_t tallest = 1;
    for (int bucket = 0; bucket < buckets; bucket++) {
        int width = is_shown(aggregate, histogram, bucket) ? label_bucket(histogram, bucket, label) : 0;
        label_width = MAX(label_width, width);
        tallest = MAX(tallest, aggregate->buckets[bucket]);
    }
    int count_width = g_snprintf(label, sizeof label, "%" PRIu64, tallest);
    uint64_t scale = (tallest - 1) / BAR_WIDTH + 1;

    g_string_append_printf(out, "%*s |%s count\n", label_width, "value", (char *)memset(bar, '-', BAR_WIDTH));
    memset(bar, '@', BAR_WIDTH);
    for (int bucket = 0, previous = -1; bucket < buckets; bucket++) {
        if (!is_shown(aggregate, histogram, bucket))
            continue;
        if (previous >= 0 && previous != bucket - 1)
            g_string_append_printf(out, "%*s ~\n", label_width, "");
        previous = bucket;
        uint64_t count = aggregate->buckets[bucket];
        label_bucket(histogram, bucket, label);
        g_string_append_printf(out, "%*s |%-*.*s %*" PRIu64 "\n", label_width, label, BAR_WIDTH, (int)(count / scale),
                               bar, count_width, count);
    }
    g_string_append_c(out, '\n');
}
