#include "ingest/format/oracle_ddl.h"

#include <criterion/criterion.h>
#include <string.h>

static void append_name(GString *text, const char *lead, const char *name)
{
    if (name != NULL) {
        g_string_append_printf(text, "%s%s", lead, name);
    }
}

/* `names` is like "schema.table :column :column >new_name fills". */
static void expect_ddl(const char *statement, OracleDdlKind kind, const char *names)
{
    g_autoptr(OracleDdl) ddl = oracle_ddl_read(statement, strlen(statement));
    g_autoptr(GString) found = g_string_new(ddl->schema);

    append_name(found, ".", ddl->table);
    append_name(found, " ", ddl->other_schema);
    append_name(found, ".", ddl->other_table);
    for (guint i = 0; i < ddl->columns->len; i++) {
        append_name(found, " :", ddl->columns->pdata[i]);
    }
    append_name(found, " >", ddl->new_name);
    append_name(found, " ", ddl->fills_rows ? "fills" : NULL);
    cr_expect_eq(ddl->kind, kind, "%s is of kind %d", statement, ddl->kind);
    cr_expect(names == NULL || strcmp(found->str, names) == 0, "%s names %s", statement, found->str);
}

Test(oracle_ddl, names_are_folded_and_comments_are_skipped)
{
    expect_ddl("/* drop */ aLTer -- it's\r\n TABLE /*+ hint */ Pdb.Hr . \"Staff\" add \"ADD\" date;",
               ORACLE_DDL_ADD_COLUMNS, "hr.Staff :add");
    expect_ddl("truncate table \"HR\".\"PAY ROLL\" drop all storage", ORACLE_DDL_TRUNCATE, "hr.pay roll");
}

Test(oracle_ddl, a_nul_may_end_a_statement)
{
    static const char statement[] = "truncate table t";
    g_autoptr(OracleDdl) ddl = oracle_ddl_read(statement, sizeof statement);

    cr_expect_eq(ddl->kind, ORACLE_DDL_TRUNCATE);
}

Test(oracle_ddl, added_columns_are_listed_without_the_constraints_among_them)
{
    expect_ddl("alter table t add (a number(5,2), constraint c check (a in (1, 2)), partition date, exchange clob) "
               "lob (exchange) store as securefile",
               ORACLE_DDL_ADD_COLUMNS, ".t :a :partition :exchange");
    expect_ddl("alter table t add a int references u on delete set null add b clob lob (b) store as (cache)",
               ORACLE_DDL_ADD_COLUMNS, ".t :a :b");
    expect_ddl("alter table t nologging add a int default null", ORACLE_DDL_ADD_COLUMNS, ".t :a");
}

Test(oracle_ddl, a_default_an_identity_or_a_query_fills_rows)
{
    expect_ddl("alter table t add (a char(9) default q'[it's, )]', b int)", ORACLE_DDL_ADD_COLUMNS, ".t :a :b fills");
    expect_ddl("alter table t add a char(1) default null || 'x'", ORACLE_DDL_ADD_COLUMNS, ".t :a fills");
    expect_ddl("alter table t add a int generated always as identity", ORACLE_DDL_ADD_COLUMNS, ".t :a fills");
    expect_ddl("alter table t add (a as (b * 2))", ORACLE_DDL_ADD_COLUMNS, ".t :a fills");
    expect_ddl("create table s.t as (select * from u)", ORACLE_DDL_CREATE_TABLE, "s.t fills");
    expect_ddl("create table if not exists t (\"SELECT\" char(6) default 'select')", ORACLE_DDL_CREATE_TABLE, ".t");
    expect_ddl("alter table t modify (a default 1, b varchar2(9))", ORACLE_DDL_MODIFY_COLUMNS, ".t :a :b");
}

Test(oracle_ddl, drops_and_renames_give_their_names)
{
    expect_ddl("alter table t drop column a cascade constraints", ORACLE_DDL_DROP_COLUMNS, ".t :a");
    expect_ddl("alter table t drop (a, b)", ORACLE_DDL_DROP_COLUMNS, ".t :a :b");
    expect_ddl("alter table t set unused (a) online", ORACLE_DDL_DROP_COLUMNS, ".t :a");
    expect_ddl("alter table t rename column a to \"b\"", ORACLE_DDL_RENAME_COLUMN, ".t :a >b");
    expect_ddl("alter table s.t rename to u", ORACLE_DDL_RENAME_TABLE, "s.t >u");
    expect_ddl("rename t to u", ORACLE_DDL_RENAME_TABLE, ".t >u");
    expect_ddl("drop table s.t cascade constraints purge", ORACLE_DDL_DROP_TABLE, "s.t");
}

Test(oracle_ddl, a_move_into_the_recycle_bin_is_a_drop)
{
    expect_ddl("drop table t AS \"BIN$k3Zq+A==$0\" ", ORACLE_DDL_DROP_TABLE, ".t");
    expect_ddl("ALTER TABLE \"S\".\"T\" RENAME TO \"BIN$k3Zq+A==$0\" ", ORACLE_DDL_DROP_TABLE, NULL);
    expect_ddl("drop table \"S\".\"BIN$k3Zq+A==$0\" purge", ORACLE_DDL_HARMLESS, NULL);
}

Test(oracle_ddl, what_changes_neither_rows_nor_columns_is_harmless)
{
    static const char *const statements[] = {
        "grant select on t to u",
        "comment on column t.a is 'drop table t; -- it''s'",
        "create unique index i on t (a)",
        "create or replace force editionable view v as select * from t",
        "create or replace trigger g before insert on t begin delete from u; end;",
        "create or replace type p as object (a int);",
        "create user u identified by x",
        "drop public synonym s",
        "drop role r",
        "alter sequence s increment by 2",
        "create materialized view log on t",
        "alter table t add constraint c foreign key (a) references u (id) on delete set null",
        "alter table t add (check (a > 0), constraint q unique (a))",
        "alter table t add supplemental log data (primary key) columns",
        "alter table t add supplemental log group g (a, b) always",
        "alter table t drop constraint c drop index",
        "alter table t add partition p values less than (9)",
        "alter table t split partition p at (5) into (partition a, partition b) update indexes",
        "alter table t modify partition p add values ('x')",
        "alter table t modify lob (a) (shrink space)",
        "alter table t move tablespace x storage (initial 1m)",
        "alter table t enable row movement",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++) {
        expect_ddl(statements[i], ORACLE_DDL_HARMLESS, NULL);
    }
}

Test(oracle_ddl, what_may_change_a_tables_rows_or_key_is_other)
{
    static const char *const statements[] = {
        "alter table t add constraint k primary key (a)",
        "alter table t add (primary key (a))",
        "alter table t drop primary key",
        "alter table t drop partition p",
        "alter table t truncate subpartition p",
        "alter table t move online including rows where a > 0",
        "alter table t disable logical replication",
        "alter table t some future clause",
        "alter table t",
        "flashback table t to scn 5",
        "drop materialized view t",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++) {
        expect_ddl(statements[i], ORACLE_DDL_OTHER, ".t");
    }
    expect_ddl("alter table t add (a int) drop (b)", ORACLE_DDL_OTHER, ".t :a :b");
    expect_ddl("alter table t modify a primary key", ORACLE_DDL_OTHER, ".t :a");
    expect_ddl("alter table t exchange partition for (1) with table s.u", ORACLE_DDL_OTHER, ".t s.u");
    expect_ddl("drop user hr cascade", ORACLE_DDL_OTHER, "hr");
}

Test(oracle_ddl, what_may_change_any_table_names_none)
{
    static const char *const statements[] = {
        "",
        "truncate table t cascade",
        "truncate cluster c",
        "flashback table t, u to scn 5",
        "drop tablespace x including contents",
        "drop type p force",
        "alter type p add attribute (b int) cascade",
        "alter database drop supplemental log data",
        "grant select on t to u; drop table t",
        "comment on table t is 'cut short",
        "alter table t storage (initial 1m",
        "alter table \"\" move",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++) {
        expect_ddl(statements[i], ORACLE_DDL_OTHER, "");
    }
}
