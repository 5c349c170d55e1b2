/* What a fuzz target defines. It is run as `fuzz_NAME [OPTION...] CORPUS_DIRECTORY`, or with an input to repeat. */
#pragma once

#include "base/bytes.h"

/* Adds valid inputs, as GStrings that the array owns. The real encoders write them, so they stay valid.
 */
void fuzz_seed(GPtrArray *seeds);
/* Must neither crash, leak, hang nor fail an assertion. */
void fuzz_one(Cursor input);
