/* Quantised arithmetic on AVX-512. integer_portable.h describes each operation. */
#pragma once

LITE_INLINE vwords vwords_of(vlevels v) { return (vwords)_mm512_cvtepu8_epi16((__m256i)v); }

LITE_INLINE void vsum_of(vwords v, vsum halves[2]) {
    halves[0] = (vsum)_mm512_cvtepi16_epi32(_mm512_castsi512_si256((__m512i)v));
    halves[1] = (vsum)_mm512_cvtepi16_epi32(_mm512_extracti64x4_epi64((__m512i)v, 1));
}

LITE_INLINE vf32 vsum_scaled(vsum v, vf32 multiplier) {
    return _mm512_cvtepi32_ps((__m512i)v) * multiplier;
}

typedef struct {
    vf32 high;
    __m512i zero, lowest;
} vlimits;

LITE_INLINE vlimits vlimits_of(uint8_t zero, uint8_t low, uint8_t high) {
    return (vlimits){vf32_splat((float)(high - zero)), _mm512_set1_epi16(zero),
                     _mm512_set1_epi8((char)low)};
}

/* What is too low converts to INT_MIN, so only the upper limit must be applied to floats. */
LITE_INLINE __m512i nearest_words(vf32 first, vf32 second, const vlimits *limits, bool is_plain) {
    if (!is_plain) {
        first = _mm512_min_ps(first, limits->high);
        second = _mm512_min_ps(second, limits->high);
    }
    const __m512i a = _mm512_cvtps_epi32(first), b = _mm512_cvtps_epi32(second);
    return _mm512_adds_epi16(_mm512_packs_epi32(a, b), limits->zero);
}

LITE_INLINE vbytes vbytes_rounded(const vf32 x[4], const vlimits *limits, bool is_plain) {
    const __m512i bytes = _mm512_packus_epi16(nearest_words(x[0], x[1], limits, is_plain),
                                              nearest_words(x[2], x[3], limits, is_plain));
    return (vbytes)(is_plain ? bytes : _mm512_max_epu8(bytes, limits->lowest));
}

LITE_INLINE vbytes vbytes_in_order(vbytes v) {
    const vi32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (vbytes)_mm512_permutexvar_epi32((__m512i)order, (__m512i)v);
}

LITE_INLINE void vsum_to_own_order(vsum v[4]) {
    __m512i pairs[4];
    LITE_UNROLL
    for (int i = 0; i < 4; i += 2) {
        pairs[i] = _mm512_shuffle_i32x4((__m512i)v[i], (__m512i)v[i + 1], 0x44);
        pairs[i + 1] = _mm512_shuffle_i32x4((__m512i)v[i], (__m512i)v[i + 1], 0xee);
    }
    LITE_UNROLL
    for (int i = 0; i < 2; i++) {
        v[2 * i] = (vsum)_mm512_shuffle_i32x4(pairs[i], pairs[i + 2], 0x88);
        v[2 * i + 1] = (vsum)_mm512_shuffle_i32x4(pairs[i], pairs[i + 2], 0xdd);
    }
}

LITE_INLINE void vbytes_halves(vbytes v, vlevels halves[2]) {
    halves[0] = (vlevels)_mm512_castsi512_si256((__m512i)v);
    halves[1] = (vlevels)_mm512_extracti64x4_epi64((__m512i)v, 1);
}

LITE_INLINE vbytes vbytes_max(vbytes a, vbytes b) {
    return (vbytes)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

#define HAS_WORD_PAIRS

LITE_INLINE vsum vsum_add_pairs(vsum sum, vwords x, vwords w) {
    return (vsum)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)x, (__m512i)w);
}

LITE_INLINE void vsum_reorder(vsum sums[2]) {
    const __m512i a = (__m512i)sums[0], b = (__m512i)sums[1];
    sums[0] = (vsum)_mm512_permutex2var_epi64(a, (__m512i){0, 1, 8, 9, 2, 3, 10, 11}, b);
    sums[1] = (vsum)_mm512_permutex2var_epi64(a, (__m512i){4, 5, 12, 13, 6, 7, 14, 15}, b);
}

#define HAS_BYTE_MASKS
enum { HAS_MASKED_STORES = true };

LITE_INLINE uint64_t first_bits(size_t count) {
    return (((uint64_t)1 << count % 64) - 1) | -(uint64_t)(count >= 64);
}

LITE_INLINE vlevels vlevels_load(const uint8_t *p, size_t count) {
    return (vlevels)_mm256_maskz_loadu_epi8((uint32_t)first_bits(count), p);
}

LITE_INLINE void vlevels_store(uint8_t *p, vlevels v, size_t count) {
    _mm256_mask_storeu_epi8(p, (uint32_t)first_bits(count), (__m256i)v);
}

LITE_INLINE vbytes vbytes_load_parts(const uint8_t *const *places, int parts, size_t count) {
    const uint64_t mask = first_bits(count);
    if (parts == 1) return (vbytes)_mm512_maskz_loadu_epi8(mask, places[0]);
    if (parts == 2)
        return (vbytes)_mm512_inserti64x4(
            _mm512_castsi256_si512((__m256i)vlevels_load(places[0], count)),
            (__m256i)vlevels_load(places[1], count), 1);
    __m128i lanes[4];
    LITE_UNROLL
    for (int i = 0; i < 4; i++) lanes[i] = _mm_maskz_loadu_epi8((uint16_t)mask, places[i]);
    const __m512i two = _mm512_inserti32x4(_mm512_castsi128_si512(lanes[0]), lanes[1], 1);
    return (vbytes)_mm512_inserti32x4(_mm512_inserti32x4(two, lanes[2], 2), lanes[3], 3);
}

LITE_INLINE __m128i lane_of(__m512i v, int lane) {
    switch (lane) { /* which must be a literal */
    case 0: return _mm512_castsi512_si128(v);
    case 1: return _mm512_extracti32x4_epi32(v, 1);
    case 2: return _mm512_extracti32x4_epi32(v, 2);
    default: return _mm512_extracti32x4_epi32(v, 3);
    }
}

LITE_INLINE void vbytes_store_part(uint8_t *p, vbytes v, int part, int parts, size_t count) {
    vlevels halves[2];
    vbytes_halves(v, halves);
    if (parts == 1)
        _mm512_mask_storeu_epi8(p, first_bits(count), (__m512i)v);
    else if (parts == 2)
        vlevels_store(p, halves[part], count);
    else
        _mm_mask_storeu_epi8(p, (uint16_t)first_bits(count), lane_of((__m512i)v, part));
}

#define HAS_LOOK_UP

/* Only for a CPU with VBMI. */
static inline __attribute__((target("avx512vbmi"))) size_t look_up_vectors(uint8_t *dst,
                                                                           const uint8_t *src,
                                                                           size_t count,
                                                                           const uint8_t *table) {
    __m512i quarters[4];
    LITE_UNROLL
    for (int i = 0; i < 4; i++) quarters[i] = _mm512_loadu_si512(table + i * BYTE_COUNT);
    for (size_t done = 0; done < count; done += BYTE_COUNT) {
        const uint64_t mask = first_bits(count - done);
        const __m512i x = _mm512_maskz_loadu_epi8(mask, src + done),
                      low = _mm512_permutex2var_epi8(quarters[0], x, quarters[1]),
                      high = _mm512_permutex2var_epi8(quarters[2], x, quarters[3]);
        _mm512_mask_storeu_epi8(dst + done, mask,
                                _mm512_mask_blend_epi8(_mm512_movepi8_mask(x), low, high));
    }
    return count;
}
