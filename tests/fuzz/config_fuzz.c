/* A configuration file, and the DSNs in it. */
#include "config/read/config_file.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

void fuzz_seed(GPtrArray *seeds)
{
    static const char *const samples[] = {
        "data_dir: data\n"
        "hub: {listen: '0.0.0.0:7809', address: hub.example.com:7809, http: '[::1]:7810'}\n"
        "trail: {segment_size: 16MB, max_size: 10GB, min_free: 1GB, retain: 1h}\n",
        "sources:\n"
        "  hq:\n"
        "    dsn: host=db password=${PATH}\n"
        "    tables:\n"
        "      public.customer:\n"
        "        where: country = ANY(spoke.countries)\n"
        "        key: [site, '\"Seq\"']\n"
        "      '\"a.b\".\"My Table\"': {skip: true}\n"
        "      catalog.*: {}\n",
        "x-all: &all {dsn: 'postgresql://u:${PATH}@h/d', load: replace}\n"
        "spokes:\n"
        "  eu: {<<: *all, vars: {countries: [France, ~], shard: 1}}\n"
        "  us: *all\n",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_ptr_array_add(seeds, g_string_new(samples[i]));
    }
}

static void expand(const Config *config, const ConfigDsn *dsn)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = config_expand_dsn(config, dsn, &error);

    g_assert_true(text != NULL || error_is(error, ERROR_CONFIG));
}

void fuzz_one(Cursor input)
{
    const int fd = memfd_create("trailhub.yaml", 0);
    g_autofree char *path = g_strdup_printf("/dev/fd/%d", fd);
    g_autoptr(GError) error = NULL;

    g_assert_true(write(fd, input.at, cursor_left(&input)) == (ssize_t)cursor_left(&input));
    g_autoptr(Config) config = config_load(path, &error);
    close(fd);
    if (config == NULL) {
        g_assert_true(error_is(error, ERROR_CONFIG) && g_str_has_prefix(error->message, path));
        return;
    }
    for (guint i = 0; i < config->sources->len; i++) {
        expand(config, &((const ConfigSource *)config->sources->pdata[i])->dsn);
    }
    for (guint i = 0; i < config->spokes->len; i++) {
        expand(config, &((const ConfigSpoke *)config->spokes->pdata[i])->dsn);
    }
}
