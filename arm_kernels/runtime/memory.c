#include "runtime/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

enum { HUGE_PAGE = 2 << 20, LEAST_POPULATED = 64 << 10, LEAST_MAPPED = 256 << 10 };

bool lite_spend(lite_budget *budget, size_t count, size_t bytes) {
    lite_budget unlimited = {PTRDIFF_MAX};
    if (!budget) budget = &unlimited;
    budget->is_exceeded |= __builtin_mul_overflow(count, bytes, &bytes) || bytes > budget->left;
    if (!budget->is_exceeded) budget->left -= bytes;
    return !budget->is_exceeded;
}

static void advise_whole_pages(void *start, size_t bytes, int advice) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), skipped = (0 - (uintptr_t)start) % page;
    if (bytes >= skipped + page)
        madvise((uint8_t *)start + skipped, (bytes - skipped) / page * page, advice);
}

void *lite_allocate(size_t bytes) {
    void *block;
    const bool is_huge = bytes >= HUGE_PAGE;
    if (posix_memalign(&block, is_huge ? HUGE_PAGE : LITE_CACHE_LINE, lite_max(bytes, 1)))
        return NULL;
#ifdef MADV_HUGEPAGE
    /* Faulting small pages in takes longer than reading a file into them. */
    if (is_huge) advise_whole_pages(block, bytes, MADV_HUGEPAGE);
#endif
#ifdef MADV_POPULATE_WRITE
    /* The rest has small pages, which come sooner in one call than a fault at a time. */
    const size_t rest = bytes % HUGE_PAGE;
    if (rest >= LEAST_POPULATED)
        advise_whole_pages((uint8_t *)block + bytes - rest, rest, MADV_POPULATE_WRITE);
#endif
    return block;
}

void lite_release_pages(void *start, size_t bytes) {
    advise_whole_pages(start, bytes, MADV_DONTNEED);
}

void lite_trim_heap(void) {
#if defined(__GLIBC__)
    malloc_trim(0);
#endif
}

void lite_region_release(lite_region *region) {
    if (region->mapping)
        munmap(region->mapping, region->mapped_bytes);
    else
        free(region->data);
    *region = (lite_region){0};
}

/* Mapped pages cost nothing until they are touched, and go back to the system when they are freed.
 */
static lite_region map_region(size_t bytes, lite_region_use use) {
    const size_t slack = use == LITE_USED_DENSELY && bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    uint8_t *mapping = mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) return (lite_region){0};
    uint8_t *data = mapping + (slack ? (0 - (uintptr_t)mapping) % HUGE_PAGE : 0);
#ifdef MADV_HUGEPAGE
    advise_whole_pages(data, bytes, slack ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#endif
    return (lite_region){data, bytes, mapping, bytes + slack};
}

bool lite_region_fit(lite_region *region, size_t bytes, lite_region_use use, lite_budget *budget) {
    if (region->data && region->bytes >= bytes) return true;
    if (!lite_spend(budget, 1, bytes - region->bytes)) return false;
    lite_region_release(region);
    if (bytes >= LEAST_MAPPED)
        *region = map_region(bytes, use);
    else if ((region->data = lite_allocate(bytes)))
        memset(region->data, 0, region->bytes = bytes);
    if (!region->data && budget) budget->left += bytes;
    return region->data != NULL;
}
