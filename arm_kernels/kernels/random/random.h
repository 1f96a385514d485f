/* Random numbers as a function of a key and a position, so that any thread can make any of them. */
#pragma once

#include "program/step.h"

/* A block takes half as many counters. Their first words fill its first half. */
enum { LITE_RANDOM_BLOCK = 32 };

typedef struct {
    uint32_t key[2];
    bool is_normal;
    float gain, offset;
} lite_random_numbers;

/* What a "random" kernel does. Every instruction set gives the same bits. */
typedef struct {
    void (*fill)(const lite_random_numbers *numbers, uint64_t first_block, size_t blocks,
                 float *result);
} lite_random_functions;
