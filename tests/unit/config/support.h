#pragma once

#include "config/read/config_file.h"

#include <criterion/criterion.h>

/* Loads `length` bytes, or a string if that is -1, from a scratch file called trailhub.yaml. */
Config *try_load(const char *text, gssize length, GError **error);
Config *load(const char *text);

/* `text` must fail at `line`, with `expected` in the message or its hints. Tests spell passwords "sekret", which must
 * not be there. */
void assert_refused(const char *text, unsigned line, const char *expected);

const ConfigTable *table_at(const Config *config, unsigned index);
const ConfigSpoke *spoke_at(const Config *config, unsigned index);
