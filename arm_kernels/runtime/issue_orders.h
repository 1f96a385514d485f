/* Which order of instructions suits the core that a thread is on. All give the same bits, so a
 * thread that has just been moved loses only time. */
#pragma once

#include "runtime/common.h"

typedef enum { LITE_OUT_OF_ORDER, LITE_AS_A53, LITE_AS_A55 } lite_issue_order;

/* For the calling thread, which is about to issue so many vector products. */
lite_issue_order lite_issue_order_for(size_t products);
