#include "runtime/registry.h"

#include <string.h>

/* A table holds one operation, in one precision. */
static bool serves(const lite_kernel *table, const lite_kernel_cursor *cursor,
                   const char *operation) {
    const bool is_wanted = !operation || (table->is_for_halves == cursor->wants_halves &&
                                          !strcmp(table->info.operation, operation));
    return is_wanted && (!table->needs || lite_cpu_has(table->needs));
}

const lite_kernel *lite_kernel_next(lite_kernel_cursor *cursor, const char *operation) {
    for (const lite_isa *isa; (isa = lite_isa_at(cursor->isa)); cursor->isa++, cursor->table = 0) {
        for (; isa->tables[cursor->table]; cursor->table++, cursor->entry = 0) {
            const lite_kernel *table = isa->tables[cursor->table];
            if (table[cursor->entry].info.name && serves(table, cursor, operation))
                return &table[cursor->entry++];
        }
    }
    return NULL;
}

const lite_kernel *lite_kernel_next_for(lite_kernel_cursor *cursor, const char *operation,
                                        size_t floats) {
    const lite_kernel *kernel;
    do {
        kernel = lite_kernel_next(cursor, operation);
        assert(kernel); /* every operation has a portable kernel, whose vectors are narrow */
    } while (kernel->lanes > lite_max(floats, LITE_NARROW_LANES));
    return kernel;
}

const lite_kernel_info *lite_kernel_at(size_t index) {
    lite_kernel_cursor cursor = {0};
    const lite_kernel *kernel;
    while ((kernel = lite_kernel_next(&cursor, NULL)) && index) index--;
    return kernel ? &kernel->info : NULL;
}
