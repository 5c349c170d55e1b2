/* Logs refusals, but not so many that a stranger could fill the disk. In each period it writes a limited number of
 * lines, none of them twice, and then says how many it has left out. On the loop's thread. */
#pragma once

#include "base/error.h"
#include "base/loop.h"

typedef struct RefusalLog RefusalLog;

RefusalLog *refusal_log_new(Loop *loop);
void refusal_log_free(RefusalLog *refusals);

void refusal_log_add(RefusalLog *refusals, const char *what, const GError *cause);
