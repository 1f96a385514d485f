/* Quantised arithmetic on AVX2. integer_portable.h describes each operation. */
#pragma once

LITE_INLINE vwords vwords_of(vlevels v) { return (vwords)_mm256_cvtepu8_epi16((__m128i)v); }

LITE_INLINE void vsum_of(vwords v, vsum halves[2]) {
    halves[0] = (vsum)_mm256_cvtepi16_epi32(_mm256_castsi256_si128((__m256i)v));
    halves[1] = (vsum)_mm256_cvtepi16_epi32(_mm256_extracti128_si256((__m256i)v, 1));
}

LITE_INLINE vf32 vsum_scaled(vsum v, vf32 multiplier) {
    return _mm256_cvtepi32_ps((__m256i)v) * multiplier;
}

typedef struct {
    vf32 high;
    __m256i zero, lowest;
} vlimits;

LITE_INLINE vlimits vlimits_of(uint8_t zero, uint8_t low, uint8_t high) {
    return (vlimits){vf32_splat((float)(high - zero)), _mm256_set1_epi16(zero),
                     _mm256_set1_epi8((char)low)};
}

/* What is too low converts to INT_MIN, so only the upper limit must be applied to floats. */
LITE_INLINE __m256i nearest_words(vf32 first, vf32 second, const vlimits *limits, bool is_plain) {
    if (!is_plain) {
        first = _mm256_min_ps(first, limits->high);
        second = _mm256_min_ps(second, limits->high);
    }
    const __m256i a = _mm256_cvtps_epi32(first), b = _mm256_cvtps_epi32(second);
    return _mm256_adds_epi16(_mm256_packs_epi32(a, b), limits->zero);
}

LITE_INLINE vbytes vbytes_rounded(const vf32 x[4], const vlimits *limits, bool is_plain) {
    const __m256i bytes = _mm256_packus_epi16(nearest_words(x[0], x[1], limits, is_plain),
                                              nearest_words(x[2], x[3], limits, is_plain));
    return (vbytes)(is_plain ? bytes : _mm256_max_epu8(bytes, limits->lowest));
}

LITE_INLINE vbytes vbytes_in_order(vbytes v) {
    return (vbytes)_mm256_permutevar8x32_epi32((__m256i)v, (__m256i)(vi32){0, 4, 1, 5, 2, 6, 3, 7});
}

LITE_INLINE void vbytes_halves(vbytes v, vlevels halves[2]) {
    halves[0] = (vlevels)_mm256_castsi256_si128((__m256i)v);
    halves[1] = (vlevels)_mm256_extracti128_si256((__m256i)v, 1);
}

#define HAS_WORD_PAIRS

LITE_INLINE vsum vsum_add_pairs(vsum sum, vwords x, vwords w) {
    return sum + (vsum)_mm256_madd_epi16((__m256i)x, (__m256i)w);
}

LITE_INLINE void vsum_reorder(vsum sums[2]) {
    const __m256i a = (__m256i)sums[0], b = (__m256i)sums[1];
    sums[0] = (vsum)_mm256_permute2x128_si256(a, b, 0x20);
    sums[1] = (vsum)_mm256_permute2x128_si256(a, b, 0x31);
}

LITE_INLINE vbytes vbytes_max(vbytes a, vbytes b) {
    return (vbytes)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

#define HAS_LOOK_UP

/* A shuffle reads 16 entries, and gives 0 where the index has its top bit. Each half of the table
 * is the XOR of the differences between its rows, up to the row that the index is in. */
LITE_INLINE size_t look_up_vectors(uint8_t *dst, const uint8_t *src, size_t count,
                                   const uint8_t *table) {
    if (count < 128) return 0;
    __m256i rows[16], previous = _mm256_setzero_si256();
    for (int i = 0; i < 16; i++) {
        const __m256i row = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
        rows[i] = i % 8 ? _mm256_xor_si256(row, previous) : row;
        previous = row;
        table += 16;
    }
    size_t done = 0;
    for (; done + 32 <= count; done += 32) {
        const __m256i x = _mm256_loadu_si256((const void *)(src + done));
        __m256i index = x & _mm256_set1_epi8(0x7f), low = _mm256_setzero_si256(), high = low;
        LITE_UNROLL
        for (int i = 0; i < 8; i++) {
            low ^= _mm256_shuffle_epi8(rows[i], index);
            high ^= _mm256_shuffle_epi8(rows[8 + i], index);
            index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
        }
        _mm256_storeu_si256((void *)(dst + done), _mm256_blendv_epi8(low, high, x));
    }
    return done;
}
