#pragma once

#include "base/files.h"
#include "config/read/config_file.h"

#include <criterion/criterion.h>

/* Loads `length` bytes, or a string if that is -1, from a scratch file called trailhub.yaml. */
static inline Config *try_load(const char *text, gssize length, GError **error)
{
    g_autofree char *directory = g_dir_make_tmp("trailhub-config-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(directory, "trailhub.yaml", NULL);

    cr_assert(g_file_set_contents(path, text, length, NULL));
    Config *config = config_load(path, error);
    cr_assert(directory_remove(directory, NULL));
    return config;
}

static inline Config *load(const char *text)
{
    g_autoptr(GError) error = NULL;
    Config *config = try_load(text, -1, &error);

    cr_assert_not_null(config, "%s", error->message);
    return config;
}

/* `text` must fail at `line`, with `expected` in the message or its hints. Tests spell passwords "sekret", which must
 * not be there. */
void assert_refused(const char *text, unsigned line, const char *expected);

const ConfigTable *table_at(const Config *config, unsigned index);
const ConfigSpoke *spoke_at(const Config *config, unsigned index);
