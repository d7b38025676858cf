/* Aggregates in user space: samples, extractors and drawn histograms. */
#pragma once

#include "lang/bpf/aggregate.h"
#include "lang/ir/ir.h"

void aggregate_sample(struct aggregate *aggregate, const struct histogram *histogram, int64_t sample);
/* 0 for an empty aggregate. A variance too large for a long gives the largest long. */
int64_t aggregate_extract(const struct aggregate *aggregate, enum extractor extractor);
/* The aggregate must not be empty. */
void aggregate_draw(const struct aggregate *aggregate, const struct histogram *histogram, GString *out);
