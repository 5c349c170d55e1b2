/* What a fuzz target defines. It is run as `fuzz_NAME [OPTION...] CORPUS_DIRECTORY`, or with an input to repeat. */
#pragma once

#include "base/bytes.h"

/* Adds sound inputs, as GStrings that the array takes over. They are written by the real encoders, and so stay sound.
 */
void fuzz_seed(GPtrArray *seeds);
/* Must neither crash, leak, hang nor fail an assertion. */
void fuzz_one(Cursor input);
