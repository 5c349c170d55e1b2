/* Limits of a configuration, for the code that reads one and the code that writes one. */
#pragma once

enum {
    WORKERS_MAX = 16,
    MAP_MAX_COLUMNS = 250,
    EXPRESSION_MAX_BYTES = 16 << 10
};
