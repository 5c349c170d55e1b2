/* A progress bar on stderr. It is drawn only on a terminal. */
#pragma once

#include "proto/protocol.pb-c.h"

#include <stdbool.h>

/* Starts zeroed. */
typedef struct {
    int64_t since_ms; /* when the first rows were seen; 0 before */
    uint64_t since_rows;
    bool is_drawn;
} ProgressBar;

bool progress_is_visible(void);
/* Draws the bar during a load. Otherwise it shows `note`, which may be empty. */
void progress_show(ProgressBar *bar, const Pb__LoadProgress *load, const char *note);
void progress_erase(ProgressBar *bar);

/* Such as "[#####---------------] 25%  1.2M of 4.8M rows  310k rows/s  12 s left". */
char *progress_format(uint64_t rows, uint64_t expected_rows, double rows_per_second);
