#pragma once

#include <lite.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

// These replace glibc's, so they also see what libc allocates on lite's behalf.
static std::atomic<long> allocations;
extern "C" {
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t),
    *__libc_memalign(size_t, size_t);
void *malloc(size_t n) noexcept { return ++allocations, __libc_malloc(n); }
void *calloc(size_t n, size_t m) noexcept { return ++allocations, __libc_calloc(n, m); }
void *realloc(void *p, size_t n) noexcept { return ++allocations, __libc_realloc(p, n); }
void *aligned_alloc(size_t a, size_t n) noexcept { return ++allocations, __libc_memalign(a, n); }
int posix_memalign(void **p, size_t a, size_t n) noexcept { return !(*p = aligned_alloc(a, n)); }
}

static void require(lite_status status) {
    if (status) std::fprintf(stderr, "%s\n", lite_last_error()), std::exit(1);
}
