/* Random camera frames between guard pages, judged by a naive twin. */
#pragma once

#include "device/compare.h"
#include "lite.h"

comparison check_random_frame(lite_context *context, uint64_t *random);
