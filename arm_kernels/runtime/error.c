#include "runtime/common.h"

#include <stdarg.h>
#include <stdio.h>

/* Android's libc refuses a static ARM64 program whose thread-local data is aligned any less.
 * It is empty but not all zeros, or lld would put a page of padding in the library's file. */
static _Alignas(64) _Thread_local char message[512] = {[1] = 1};

const char *lite_last_error(void) { return message; }

lite_status lite_fail(lite_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

lite_status lite_refuse_null(void) {
    return lite_fail(LITE_INVALID_ARGUMENT, "an argument is NULL");
}
