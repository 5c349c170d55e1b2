#include "base/sqlstate.h"
#include "plan/feed_config.h"
#include "plan/on_error_lookup.h"
#include "proto/message.h"
#include "tests/unit/config/support.h"

#define SOURCE                                                                                     \
    "sources:\n"                                                                                   \
    "  erp:\n"                                                                                     \
    "    feed:\n"                                                                                  \
    "      format: debezium\n"                                                                     \
    "      directory: in\n"                                                                        \
    "      on_error: {missing_row: discard}\n"                                                     \
    "      tables: {shop.own: {on_error: stop}, hr.*: {}}\n"                                       \
    "    tables:\n"                                                                                \
    "      shop.client: {key: id, target: crm.client, exclude: fax, map: {a: b}, where: id > 0}\n" \
    "      shop.*: {on_error: overwrite}\n"                                                        \
    "      hr.staff: {on_error: overwrite}\n"

static Pb__FeedSettings *settings_of(const char *text)
{
    g_autoptr(Config) config = load(text);

    return feed_settings_from_config(config, config->sources->pdata[0]);
}

Test(feed_config, leaves_the_mapping_to_the_spokes_if_there_are_any)
{
    g_autoptr(Pb__FeedSettings) settings = settings_of(SOURCE "spokes: {eu: {}}");
    const Pb__TableSpec *client = settings->shared->tables[0];

    cr_assert_eq(settings->own->n_tables, 2);
    cr_assert_str_eq(client->key[0], "id");
    cr_assert_str_empty(client->target_schema);
    cr_assert_eq(client->n_columns + client->n_map, 0);
}

Test(feed_config, gives_the_mapping_to_the_copy_in_a_plain_migration)
{
    g_autoptr(Pb__FeedSettings) settings = settings_of(SOURCE);
    const Pb__TableSpec *client = settings->shared->tables[0];

    cr_assert_str_eq(client->target_schema, "crm");
    cr_assert_str_eq(client->columns[0], "fax");
    cr_assert_str_eq(client->map[0]->column, "a");
    cr_assert_str_empty(client->where);
}

static Pb__ErrorAction action_for(const char *schema, const char *name)
{
    g_autoptr(Config) config = load(SOURCE);
    g_autoptr(Pb__Policies) policies = feed_policies_from_config(config->sources->pdata[0]);
    g_autoptr(Pb__Table) table = MESSAGE_NEW(table);

    table->schema = g_strdup(schema);
    table->name = g_strdup(name);
    return policies_action(policies, "erp", table, MISSING_ROW);
}

Test(feed_config, takes_on_error_from_the_first_entry_and_then_from_the_feed)
{
    cr_assert_eq(action_for("shop", "own"), PB__ERROR_ACTION__STOP);
    cr_assert_eq(action_for("shop", "other"), PB__ERROR_ACTION__OVERWRITE);
    cr_assert_eq(action_for("shop", "client"), PB__ERROR_ACTION__DISCARD);
    cr_assert_eq(action_for("hr", "staff"), PB__ERROR_ACTION__DISCARD);
    cr_assert_eq(action_for("unlisted", "t"), PB__ERROR_ACTION__DISCARD);
}

static guint count_findings(const char *tables)
{
    g_autofree char *text = g_strconcat(
        "sources:\n  erp:\n    feed: {format: debezium, directory: in, tables: {a.own: {}}}\n    tables: ", tables,
        NULL);
    g_autoptr(Config) config = load(text);
    g_autoptr(GPtrArray) findings = findings_new();

    feed_config_check_migration(config, config->sources->pdata[0], findings);
    return findings->len;
}

Test(feed_config, refuses_what_the_copy_would_ignore_in_a_plain_migration)
{
    cr_assert_eq(count_findings("{a.b: {where: land = 'FR'}}"), 1);
    cr_assert_eq(count_findings("{a.own: {exclude: card}}"), 1);
    cr_assert_eq(count_findings("{a.b: {where: land = Spoke.land, exclude: card}, a.own: {key: id}}"), 0);
}
