#include "tests/unit/config/support.h"

Test(config, has_defaults_for_everything)
{
    g_autoptr(Config) config = load("hub:\n");

    cr_assert_str_eq(config->listen.host, "127.0.0.1");
    cr_assert_eq(config->listen.port, 7809);
    cr_assert_str_eq(config->hubs.addresses[0].host, "127.0.0.1");
    cr_assert_eq(config->hubs.addresses[0].port, 7809);
    cr_assert_null(config->http.host);
    cr_assert_eq(config->trail.segment_bytes, 16 << 20);
    cr_assert_eq(config->trail.retain_ms, 3600000);
    cr_assert_eq(config->sources->len + config->spokes->len, 0);
    cr_assert(g_str_has_suffix(config->data_dir, "/data"));
}

Test(config, finds_data_dir_relative_to_the_file)
{
    g_autoptr(Config) relative = load("data_dir: ./a/../state/\n");
    g_autoptr(Config) absolute = load("data_dir: /var/lib/trailhub\n");

    cr_assert(g_pattern_match_simple("/*trailhub-config-?????\?/state", relative->data_dir));
    cr_assert_str_eq(absolute->data_dir, "/var/lib/trailhub");
}

Test(config, refuses_a_data_dir_with_a_tilde_or_a_variable)
{
    assert_refused("data_dir: ~/data\n", 1, "not expanded");
    assert_refused("data_dir: /srv/${SITE}\n", 1, "not expanded");
}

Test(config, connects_to_loopback_when_the_hub_listens_everywhere)
{
    g_autoptr(Config) v4 = load("hub: {listen: '0.0.0.0:1'}");
    g_autoptr(Config) v6 = load("hub: {listen: '[::]:65535'}");

    cr_assert_str_eq(v4->listen.host, "0.0.0.0");
    cr_assert_str_eq(v4->hubs.addresses[0].host, "127.0.0.1");
    cr_assert_str_eq(v6->hubs.addresses[0].host, "::1");
    cr_assert_eq(v6->hubs.addresses[0].port, 65535);
}

Test(config, keeps_the_three_addresses_apart)
{
    g_autoptr(Config) config = load("hub:\n  listen: 0.0.0.0:1\n  address: hub.example.com:2\n  http: localhost:3\n");

    cr_assert_str_eq(config->hubs.addresses[0].host, "hub.example.com");
    cr_assert_eq(config->hubs.addresses[0].port, 2);
    cr_assert_eq(config->http.port, 3);
    cr_assert_eq(config->http.line, 4);
}

Test(config, takes_two_hubs_as_a_list_or_with_a_comma)
{
    g_autoptr(Config) listed = load("hub:\n  address:\n    - a:1\n    - '[::1]:2'\n");
    g_autoptr(Config) with_comma = load("hub: {address: 'a:1, [::1]:2'}");
    g_autofree char *one = config_format_hubs(&listed->hubs);
    g_autofree char *other = config_format_hubs(&with_comma->hubs);

    cr_assert_str_eq(one, "a:1,[::1]:2");
    cr_assert_str_eq(other, one);
    cr_assert_eq(listed->hubs.addresses[1].line, 4);
}

Test(config, refuses_a_list_of_hubs_that_is_empty_too_long_or_repeats_one)
{
    assert_refused("hub:\n  address: []\n", 2, "is empty");
    assert_refused("hub:\n  address: [a:1, b:1, c:1]\n", 2, "more than 2 hubs");
    assert_refused("hub:\n  address: [a:1, a:1]\n", 2, "lists a:1 twice");
    assert_refused("hub:\n  address: [a:1, b]\n", 2, "host:port");
}

Test(config, refuses_an_address_that_is_not_host_and_port)
{
    const char *const addresses[] = {"7809", ":7809", "hub", "hub:0", "hub:65536", "::1:7809", "[x]:1", "http://a:1"};

    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        g_autofree char *text = g_strdup_printf("hub:\n  listen: '%s'\n", addresses[i]);
        assert_refused(text, 2, "host:port");
    }
}

static void assert_trail(const char *size, const char *retain, uint64_t bytes, uint64_t ms)
{
    g_autofree char *text = g_strdup_printf("trail: {segment_size: %s, retain: %s}", size, retain);
    g_autoptr(Config) config = load(text);

    cr_assert_eq(config->trail.segment_bytes, bytes, "%s", size);
    cr_assert_eq(config->trail.retain_ms, ms, "%s", retain);
}

Test(config, reads_sizes_and_durations_in_their_units)
{
    assert_trail("64kB", "0", 64 << 10, 0);
    assert_trail("100 kb", "250ms", 100 << 10, 250);
    assert_trail("8MiB", "30 s", 8 << 20, 30000);
    assert_trail("8mb", "5m", 8 << 20, 300000);
    assert_trail("1GB", "90min", 1 << 30, 5400000);
    assert_trail("1gib", "100d", 1 << 30, 8640000000);
}

Test(config, refuses_a_quantity_that_is_unclear_or_out_of_range)
{
    assert_refused("trail: {segment_size: 16}", 1, "unit");
    assert_refused("trail: {segment_size: 63kB}", 1, "64kB to 1GB");
    assert_refused("trail: {segment_size: 1025MB}", 1, "64kB to 1GB");
    assert_refused("trail: {segment_size: 18014398509482048kB}", 1, "64kB to 1GB");
    assert_refused("trail: {retain: 60}", 1, "unit");
    assert_refused("trail: {retain: 1M}", 1, "unit");
    assert_refused("trail: {retain: -1h}", 1, "whole number");
    assert_refused("trail: {retain: 1.5h}", 1, "whole number");
    assert_refused("trail: {retain: 99999999999999999999999ms}", 1, "0 to 3650d");
}

Test(config, refuses_an_empty_file)
{
    assert_refused("", 1, "empty");
    assert_refused("# nothing\n---\n", 1, "empty");
    assert_refused("{}", 1, "empty");
}

Test(config, refuses_a_file_that_it_cannot_read_or_that_has_no_end)
{
    const char *const cases[][2] = {
        {"/nonexistent/a.yaml", "/nonexistent/a.yaml: cannot read"},
        {"/", "/: cannot read"},
        {"/dev/zero", "/dev/zero:1: the configuration is over 16 MB"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        cr_assert_null(config_load(cases[i][0], &error));
        cr_assert(error_is(error, ERROR_CONFIG));
        cr_assert(g_str_has_prefix(error->message, cases[i][1]), "%s", error->message);
    }
}

Test(config, suggests_the_nearest_key_or_lists_them)
{
    assert_refused("hub:\n  lisen: a:1\n", 2, "unknown key lisen in hub\nhint: did you mean listen?");
    assert_refused("spokes:\nretain: 1h\n", 2, "data_dir, hub, trail, sources, spokes");
    assert_refused("hub:\n  x-note: a\n", 2, "unknown key x-note");
}

Test(config, takes_from_one_to_sixteen_workers)
{
    g_autoptr(Config) config = load("spokes: {eu: {workers: 16}, us: {}}");

    cr_assert_eq(((const ConfigSpoke *)config->spokes->pdata[0])->workers, 16);
    cr_assert_eq(((const ConfigSpoke *)config->spokes->pdata[1])->workers, 1);
    assert_refused("spokes: {eu: {workers: 0}}", 1, "workers must be a whole number from 1 to 16");
    assert_refused("spokes: {eu: {workers: 17}}", 1, "workers must be a whole number from 1 to 16");
    assert_refused("spokes: {eu: {workers: many}}", 1, "workers must be a whole number from 1 to 16");
}

Test(config, finds_a_spoke_by_name_or_suggests_one)
{
    g_autoptr(Config) config = load("spokes: {europe: {}, asia: {}}");
    g_autoptr(GError) misspelt = NULL;
    g_autoptr(GError) absent = NULL;

    cr_assert_eq(config_spoke(config, "asia", NULL), spoke_at(config, 1));
    cr_assert_null(config_spoke(config, "Europa", &misspelt));
    cr_assert(error_is(misspelt, ERROR_CONFIG));
    cr_assert(g_str_has_suffix(misspelt->message, "did you mean europe?"));
    cr_assert_null(config_source(config, "asia", &absent));
    cr_assert(g_str_has_suffix(absent->message, "the configuration has no sources"));
}

Test(config, loads_thousands_of_spokes_and_tables)
{
    g_autoptr(GString) text = g_string_new("sources:\n  hq:\n    tables:\n");

    for (int i = 0; i < 20000; i++) {
        g_string_append_printf(text, "      public.t%d: {where: site = spoke.site}\n", i);
    }
    g_string_append(text, "spokes:\n");
    for (int i = 0; i < 10000; i++) {
        g_string_append_printf(text, "  s%d: &s%d {dsn: host=a, vars: {site: %d}}\n", i, i, i);
    }
    g_autoptr(Config) config = load(text->str);
    cr_assert_str_eq(table_at(config, 19999)->spec.name, "t19999");
    cr_assert_str_eq(spoke_at(config, 9999)->name, "s9999");
}

Test(config, has_a_lag_warning_that_comes_before_the_alarm)
{
    g_autoptr(Config) config = load("hub: {lag_warning: 2min}");

    cr_assert_eq(config->lag_warning_ms, 120000);
    cr_assert_eq(config->lag_alarm_ms, 300000);
    assert_refused("hub: {lag_alarm: 10s}", 1, "lag_warning is more than lag_alarm");
    assert_refused("hub: {lag_warning: 0s}", 1, "more than 0s");
}
