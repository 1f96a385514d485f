#include "tools/lite_test/buffer.h"

#include "tools/common/common.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t whole_pages(size_t bytes) {
    return lite_round_up(lite_max(bytes, 1), (size_t)sysconf(_SC_PAGESIZE));
}

uint8_t *buffer_at_end(uint8_t *at_start, size_t bytes) {
    return at_start + whole_pages(bytes) - bytes;
}

uint8_t *new_buffer(buffer_pool *pool, size_t bytes, bool at_end) {
    const size_t page = whole_pages(1), usable = whole_pages(bytes);
    uint8_t *mapping = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping + page, usable, PROT_READ | PROT_WRITE))
        fail_usage("no memory for a buffer of %zu bytes", bytes);
    assert(pool->count < LITE_COUNT(pool->mappings));
    pool->mappings[pool->count].start = mapping;
    pool->mappings[pool->count++].bytes = usable + 2 * page;
    return at_end ? buffer_at_end(mapping + page, bytes) : mapping + page;
}

void free_buffers(buffer_pool *pool) {
    for (size_t i = 0; i < pool->count; i++)
        munmap(pool->mappings[i].start, pool->mappings[i].bytes);
    pool->count = 0;
}

void fill_random_bytes(uint8_t *data, size_t bytes, uint64_t *state) {
    for (size_t i = 0; i < bytes; i += sizeof(uint64_t)) {
        const uint64_t word = next_random(state);
        memcpy(data + i, &word, lite_min(sizeof word, bytes - i));
    }
}

void fill_random_floats(uint8_t *data, size_t count, uint64_t *state) {
    for (size_t i = 0; i < count; i++) {
        const float value = (float)(uint32_t)(next_random(state) >> 40) * 0x1p-24f - 0.5f;
        memcpy(data + i * sizeof value, &value, sizeof value);
    }
}
