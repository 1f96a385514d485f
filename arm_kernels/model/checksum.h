/* XXH64 with seed 0, for data that comes in whole stripes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t lanes[4], bytes;
} lite_checksum;

lite_checksum lite_checksum_begin(void);
/* `bytes` is a multiple of 32. */
void lite_checksum_add(lite_checksum *sum, const void *data, size_t bytes);
uint64_t lite_checksum_end(const lite_checksum *sum);
