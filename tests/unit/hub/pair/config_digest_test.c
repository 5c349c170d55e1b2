#include "hub/pair/config_digest.h"
#include "tests/unit/config/support.h"

#define SOURCES "sources: {hq: {feed: {format: debezium, directory: in}, tables: {public.t: {where: a = spoke.a}}}}\n"
#define SPOKES "spokes: {eu: {vars: {a: 1}}}\n"

static uint64_t digest_of(const char *text)
{
    g_autoptr(Config) config = load(text);

    return config_digest(config);
}

Test(config_digest, ignores_what_differs_between_hosts)
{
    cr_assert_eq(digest_of(SOURCES SPOKES),
                 digest_of("data_dir: other\nhub: {listen: '127.0.0.1:1'}\ntrail: {retain: 2h}\n" SPOKES SOURCES));
}

Test(config_digest, covers_rules_vars_and_the_settings_of_spokes)
{
    const uint64_t digest = digest_of(SOURCES SPOKES);

    cr_assert_neq(digest, digest_of("sources: {hq: {feed: {format: debezium, directory: in}, "
                                    "tables: {public.t: {where: a > spoke.a}}}}\n" SPOKES));
    cr_assert_neq(digest, digest_of(SOURCES "spokes: {eu: {vars: {a: 2}}}\n"));
    cr_assert_neq(digest, digest_of(SOURCES "spokes: {eu: {vars: {a: 1}, load: replace}}\n"));
}
