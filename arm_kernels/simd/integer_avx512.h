/* Quantised arithmetic on AVX-512, for products. integer_portable.h describes each operation. */
#pragma once

LITE_INLINE vwords vwords_of(vlevels v) { return (vwords)_mm512_cvtepu8_epi16((__m256i)v); }

LITE_INLINE vf32 vsum_scaled(vsum v, vf32 multiplier) {
    return _mm512_cvtepi32_ps((__m512i)v) * multiplier;
}

typedef struct {
    vf32 high;
    __m512i zero;
    __m256i low;
} vlimits;

LITE_INLINE vlimits vlimits_of(uint8_t zero, uint8_t low, uint8_t high) {
    return (vlimits){vf32_splat((float)(high - zero)), _mm512_set1_epi16(zero),
                     _mm256_set1_epi8((char)low)};
}

/* What is too low converts to INT_MIN, so only the upper limit must be applied to floats. */
LITE_INLINE vlevels vlevels_rounded(vf32 first, vf32 second, const vlimits *limits) {
    const __m512i a = _mm512_cvtps_epi32(_mm512_min_ps(first, limits->high)),
                  b = _mm512_cvtps_epi32(_mm512_min_ps(second, limits->high)),
                  words = _mm512_adds_epi16(_mm512_packs_epi32(a, b), limits->zero);
    const __m512i order = (__m512i)(vi32){0, 4, 8, 12, 1, 5, 9, 13},
                  bytes = _mm512_permutexvar_epi32(order, _mm512_packus_epi16(words, words));
    return (vlevels)_mm256_max_epu8(_mm512_castsi512_si256(bytes), limits->low);
}

#define HAS_WORD_PAIRS

LITE_INLINE void vwords_pair(vwords a, vwords b, vwords pairs[2]) {
    pairs[0] = (vwords)_mm512_unpacklo_epi16((__m512i)a, (__m512i)b);
    pairs[1] = (vwords)_mm512_unpackhi_epi16((__m512i)a, (__m512i)b);
}

LITE_INLINE vsum vsum_add_pairs(vsum sum, vwords x, vwords w) {
    return (vsum)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)x, (__m512i)w);
}

LITE_INLINE void vsum_reorder(vsum sums[2]) {
    const __m512i a = (__m512i)sums[0], b = (__m512i)sums[1];
    sums[0] = (vsum)_mm512_permutex2var_epi64(a, (__m512i){0, 1, 8, 9, 2, 3, 10, 11}, b);
    sums[1] = (vsum)_mm512_permutex2var_epi64(a, (__m512i){4, 5, 12, 13, 6, 7, 14, 15}, b);
}
