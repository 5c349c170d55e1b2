#include "tests/unit/config/support.h"

#define TABLES "sources:\n  hq:\n    tables:\n      "

Test(tables, names_in_a_mapping_change_to_lower_case_as_in_sql)
{
    g_autoptr(Config) config = load(TABLES "a.b: {target: 'X.\"Y\"', exclude: Card, map: {Net: a + 1, '\"N\"': 0}}\n"
                                           "      a.*: {target: Far, columns: [id]}\n"
                                           "      a.c: {target: far.*}");
    const ConfigTable *table = table_at(config, 0);

    cr_assert_str_eq(table->spec.target_schema, "x");
    cr_assert_str_eq(table->spec.target_name, "Y");
    cr_assert_str_eq(table->spec.columns[0], "card");
    cr_assert(!table->spec.lists_sent && table_at(config, 1)->spec.lists_sent);
    cr_assert_str_eq(table->spec.map[0]->column, "net");
    cr_assert_str_eq(table->spec.map[0]->expression, "a + 1");
    cr_assert_str_eq(table->spec.map[1]->column, "N");
    for (unsigned i = 1; i <= 2; i++) {
        cr_assert_str_eq(table_at(config, i)->spec.target_schema, "far");
        cr_assert_str_empty(table_at(config, i)->spec.target_name);
    }
}

Test(tables, a_mapping_that_could_mean_two_things_is_refused)
{
    assert_refused(TABLES "a.b: {target: c}", 4, "has no schema");
    assert_refused(TABLES "a.*: {target: c.d}", 4, "must name a schema, not a table");
    assert_refused(TABLES "a.b: {target: trailhub.positions}", 4, "reserved");
    assert_refused(TABLES "a.b: {exclude: [c], columns: [d]}", 4, "not both");
    assert_refused(TABLES "a.b: {exclude: []}", 4, "from 1 to");
    assert_refused(TABLES "a.b: {skip: true, map: {c: d}}", 4, "both skip and map");
    assert_refused(TABLES "a.b: {map: {c: 1, C: 2}}", 4, "another spelling");
    assert_refused(TABLES "a.b: {map: {c: NULL}}", 4, "in quotes");
    assert_refused(TABLES "a.b: {map: [c]}", 4, "must contain keys");
}

Test(tables, on_error_takes_only_errors_that_are_not_temporary)
{
    g_autoptr(Config) config = load(TABLES "a.b: {on_error: {Missing_Row: OVERWRITE, p0001: discard, 22: stop}}");
    Pb__Policy **policies = (Pb__Policy **)table_at(config, 0)->on_error->pdata;

    cr_assert(strcmp(policies[0]->sqlstate, "02000") == 0 && policies[0]->action == PB__ERROR_ACTION__OVERWRITE);
    cr_assert(strcmp(policies[1]->sqlstate, "P0001") == 0 && policies[1]->action == PB__ERROR_ACTION__DISCARD);
    cr_assert(strcmp(policies[2]->sqlstate, "22") == 0 && policies[2]->action == PB__ERROR_ACTION__STOP);
    assert_refused(TABLES "a.b: {on_error: ignore}", 4, "stop, discard or overwrite");
    assert_refused(TABLES "a.b: {on_error: {check: discard}}", 4, "not a kind of error");
    assert_refused(TABLES "a.b: {on_error: {40P01: discard}}", 4, "always tries again");
    assert_refused(TABLES "a.b: {on_error: {23514: overwrite}}", 4, "only missing_row and duplicate_key");
    assert_refused(TABLES "a.b: {on_error: {23505: stop, duplicate_key: discard}}", 4, "another spelling");
    assert_refused("hub: {heartbeat: 1ms}", 1, "100ms or more");
}

Test(tables, an_invalid_table_or_column_name_is_refused)
{
    assert_refused(TABLES "a.b: {follow: c}", 4, "follow: ");
    assert_refused(TABLES "a.b: {map: {c d: 1}}", 4, "c d is not a valid column name");
    assert_refused(TABLES "a.b: {key: [c, d e]}", 4, "column names, but has d e");
}
