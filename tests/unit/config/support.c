#include "tests/unit/config/support.h"

void assert_refused(const char *text, unsigned line, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = try_load(text, -1, &error);
    g_autofree char *place = g_strdup_printf("/trailhub.yaml:%u: ", line);

    cr_assert_null(config, "accepted: %.200s", text);
    cr_expect(error_is(error, ERROR_CONFIG));
    cr_expect(strstr(error->message, place) != NULL && strstr(error->message, expected) != NULL,
              "expected line %u and \"%s\", got: %s", line, expected, error->message);
    cr_expect_null(strstr(error->message, "sekret"), "%s", error->message);
}

const ConfigTable *table_at(const Config *config, unsigned index)
{
    const ConfigSource *source = config->sources->pdata[0];

    cr_assert_lt(index, source->tables->len);
    return source->tables->pdata[index];
}

const ConfigSpoke *spoke_at(const Config *config, unsigned index)
{
    cr_assert_lt(index, config->spokes->len);
    return config->spokes->pdata[index];
}
