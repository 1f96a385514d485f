#include "model/checksum.h"

#include "runtime/common.h"

#include <string.h>

static const uint64_t P1 = 0x9E3779B185EBCA87u, P2 = 0xC2B2AE3D27D4EB4Fu, P3 = 0x165667B19E3779F9u,
                      P4 = 0x85EBCA77C2B2AE63u;

static uint64_t rotated(uint64_t x, int bits) { return x << bits | x >> (64 - bits); }

static uint64_t mixed(uint64_t lane, uint64_t word) { return rotated(lane + word * P2, 31) * P1; }

lite_checksum lite_checksum_begin(void) { return (lite_checksum){{P1 + P2, P2, 0, 0 - P1}}; }

void lite_checksum_add(lite_checksum *sum, const void *data, size_t bytes) {
    lite_checksum local = *sum;
    for (size_t at = 0; at < bytes; at += sizeof local.lanes) {
        LITE_UNROLL
        for (size_t i = 0; i < 4; i++) {
            uint64_t word;
            memcpy(&word, (const uint8_t *)data + at + i * sizeof word, sizeof word);
            local.lanes[i] = mixed(local.lanes[i], word);
        }
    }
    local.bytes += bytes;
    *sum = local;
}

uint64_t lite_checksum_end(const lite_checksum *sum) {
    const uint64_t *lanes = sum->lanes;
    uint64_t hash =
        rotated(lanes[0], 1) + rotated(lanes[1], 7) + rotated(lanes[2], 12) + rotated(lanes[3], 18);
    for (int i = 0; i < 4; i++) hash = (hash ^ mixed(0, lanes[i])) * P1 + P4;
    hash += sum->bytes;
    hash = (hash ^ hash >> 33) * P2;
    hash = (hash ^ hash >> 29) * P3;
    return hash ^ hash >> 32;
}
