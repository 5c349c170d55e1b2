/* Turns libyaml's errors into messages with hints. */
#pragma once

#include "base/error.h"

#include <yaml.h>

#define HINT_QUOTE_IN_BRACKETS                                                                                   \
    "inside {...} or [...], put quotes around text that has any of , { } [ ] as in {where: \"a IN (1, 2)\"} or " \
    "{dsn: \"password=${NAME}\"}"

/* Describes why `parser` failed on `input`. `previous` is the last event that it gave. Returns false. */
bool syntax_error_explain(const yaml_parser_t *parser, const GString *input, const yaml_event_t *previous,
                          GError **error);
unsigned line_at_offset(const char *text, size_t offset);
