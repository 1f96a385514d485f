/* A context's plans for the copies that it was asked for lately, so that a caller who keeps no plan
 * still gets a settled search. It takes no lock, which also leaves nothing to repair in a fork. */
#include "kernels/layout/plan.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { PLACES_TRIED = 4, MOST_KEY_WORDS = 3 + 3 * LITE_MAX_RANK, REPLACING = INT_MIN / 2 };

/* One allocation, so that the context can free it. Any family follows the plan. */
struct lite_recent_plan {
    size_t key[MOST_KEY_WORDS];
    lite_copy_plan plan;
};

/* Returns the number of words, which the first one decides. */
static size_t write_key(size_t *key, const lite_copy_desc *desc) {
    size_t length = 0;
    key[length++] = (size_t)desc->rank;
    key[length++] = desc->element_bytes;
    key[length++] = desc->padding;
    for (int i = 0; i < desc->rank; i++) {
        key[length++] = desc->shape[i];
        key[length++] = (size_t)desc->src_strides[i];
        key[length++] = (size_t)desc->dst_strides[i];
    }
    return length;
}

/* Returns the plan that is not kept: the old one, or the new one if others are using the place. */
static lite_recent_plan *exchange(lite_plan_place *place, lite_recent_plan *recent) {
    if (!atomic_compare_exchange_strong(&place->users, &(int){0}, REPLACING)) return recent;
    lite_recent_plan *replaced = place->recent;
    place->recent = recent;
    atomic_fetch_sub(&place->users, REPLACING);
    return replaced;
}

lite_status lite_copy(lite_context *context, const lite_copy_desc *desc, const void *src,
                      void *dst) {
    size_t key[MOST_KEY_WORDS];
    const size_t length = write_key(key, desc), key_bytes = length * sizeof *key;
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++) hash = (hash << 7 | hash >> 57) + key[i];
    const size_t first = (size_t)(hash * 0x9e3779b97f4a7c15u >> 40);
    const lite_copy_rules rules = lite_copy_rules_of(context);
    lite_plan_place *vacant = NULL;
    for (size_t i = 0; i < PLACES_TRIED; i++) {
        lite_plan_place *place = &context->plans[(first + i) % LITE_RECENT_PLANS];
        const lite_recent_plan *recent =
            atomic_fetch_add(&place->users, 1) >= 0 ? place->recent : NULL;
        const bool fits = recent && *recent->key == *key && !memcmp(recent->key, key, key_bytes) &&
                          !memcmp(&recent->plan.rules, &rules, sizeof rules);
        const lite_status status = fits ? lite_copy_run(context, &recent->plan, src, dst) : LITE_OK;
        atomic_fetch_sub(&place->users, 1);
        if (fits) return status;
        if (!recent && !vacant) vacant = place;
    }
    lite_recent_plan *recent = calloc(1, sizeof *recent + lite_copy_family_bytes(context, desc));
    if (!recent) return lite_fail(LITE_OUT_OF_MEMORY, "no memory for a copy plan");
    memcpy(recent->key, key, key_bytes);
    lite_status status = lite_copy_plan_init(&recent->plan, context, desc);
    if (!status) {
        status = lite_copy_run(context, &recent->plan, src, dst);
        const size_t turn = atomic_fetch_add(&context->plans_made, 1) % PLACES_TRIED;
        if (!vacant) vacant = &context->plans[(first + turn) % LITE_RECENT_PLANS];
        recent = exchange(vacant, recent);
    }
    free(recent);
    return status;
}
