/* Corrects the JSON that OpenLogReplicator writes wrongly:
 * - It escapes a control character with its decimal code, so ESC is "\u0027", which JSON reads as an apostrophe.
 * - It does not escape the character 31.
 * - It writes the floats nan and inf without quotes. */
#pragma once

#include "base/bytes.h"

/* The first mistake is valid JSON, so it must be looked for. A record that another program has written again has none:
 * that shows in escapes which OpenLogReplicator never writes. */
bool olr_has_decimal_escapes(Cursor record);
/* A corrected copy. */
GString *olr_repair(Cursor record);
