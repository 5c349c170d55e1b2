#include "target/sql/value/sql_literal.h"
#include "tests/unit/target/sql/value/columns.h"

/* The types, joined by "; " and without MariaDB's character set. */
static char *chosen(const Dialect *dialect, const PgType *types, size_t count, uint32_t key_count)
{
    g_autoptr(Pb__Table) table = table_of_types(types, count, key_count);
    g_auto(GStrv) each = sql_types_choose(dialect, table);
    g_autofree char *joined = g_strjoinv("; ", each);

    return type_dialect_fill(joined, " CHARACTER SET utf8mb4 COLLATE utf8mb4_nopad_bin", "");
}

static void expect_types(const Dialect *dialect, const PgType *types, size_t count, uint32_t key_count,
                         const char *wanted)
{
    g_autofree char *found = chosen(dialect, types, count, key_count);

    cr_expect_str_eq(found, wanted, "%s", found);
}

Test(sql_types, each_type_has_its_counterpart)
{
    static const PgType types[] = {PLAIN(BOOL), PLAIN(INT8), NUMERIC(12, 2),     PLAIN(FLOAT4),
                                   PLAIN(TEXT), VARCHAR(5),  PLAIN(UUID),        PLAIN(BYTEA),
                                   PLAIN(DATE), PLAIN(TIME), PLAIN(TIMESTAMPTZ), JSON};

    expect_types(&SQLITE_DIALECT, types, G_N_ELEMENTS(types), 0,
                 "INTEGER; INTEGER; TEXT; REAL; TEXT; TEXT; TEXT; BLOB; TEXT; TEXT; TEXT; TEXT");
    expect_types(&MARIADB_DIALECT, types, G_N_ELEMENTS(types), 0,
                 "TINYINT; BIGINT; DECIMAL(12,2); DOUBLE; LONGTEXT; VARCHAR(5); VARCHAR(36); LONGBLOB; DATE; TIME(6); "
                 "DATETIME(6); LONGTEXT");
    expect_types(&ORACLE_DIALECT, types, G_N_ELEMENTS(types), 0,
                 "NUMBER(1); NUMBER(19); NUMBER(12,2); BINARY_DOUBLE; CLOB; VARCHAR2(5 CHAR); VARCHAR2(36 CHAR); BLOB; "
                 "DATE; VARCHAR2(15 CHAR); TIMESTAMP(6); CLOB");
}

Test(sql_types, a_decimal_gets_as_many_digits_as_the_database_allows)
{
    static const PgType types[] = {PLAIN(NUMERIC), NUMERIC(100, 2), NUMERIC(50, 45), NUMERIC(3, -2), NUMERIC(2, 5)};

    expect_types(&MARIADB_DIALECT, types, G_N_ELEMENTS(types), 0,
                 "DECIMAL(65,30); DECIMAL(65,2); DECIMAL(35,30); DECIMAL(5,0); DECIMAL(5,5)");
    expect_types(&ORACLE_DIALECT, types, G_N_ELEMENTS(types), 0, "NUMBER; NUMBER; NUMBER; NUMBER(5,0); NUMBER(5,5)");
}

Test(sql_types, the_columns_of_a_key_share_one_index_entry)
{
    static const PgType types[] = {PLAIN(TEXT), PLAIN(INT4), VARCHAR(10), PLAIN(BYTEA)};

    expect_types(&MARIADB_DIALECT, types, 1, 1, "VARCHAR(768)");
    expect_types(&MARIADB_DIALECT, types, 4, 4, "VARCHAR(375); INT; VARCHAR(10); VARBINARY(1500)");
    expect_types(&ORACLE_DIALECT, types, 4, 4, "VARCHAR2(4000 BYTE); NUMBER(10); VARCHAR2(10 CHAR); RAW(2000)");
    expect_types(&SQLITE_DIALECT, types, 4, 4, "TEXT; INTEGER; TEXT; BLOB");
}

Test(sql_types, texts_become_long_once_the_row_is_full)
{
    static const PgType types[] = {VARCHAR(4000), VARCHAR(4000), VARCHAR(4000),
                                   VARCHAR(4000), VARCHAR(9),    VARCHAR(5000)};

    expect_types(&MARIADB_DIALECT, types, G_N_ELEMENTS(types), 0,
                 "VARCHAR(4000); VARCHAR(4000); VARCHAR(4000); LONGTEXT; VARCHAR(9); LONGTEXT");
}

Test(sql_types, a_default_is_spelt_exactly_or_not_at_all)
{
    static const struct {
        const Dialect *dialect;
        PgType type;
        const char *text;
        const char *literal;
    } cases[] = {
        {&SQLITE_DIALECT, PLAIN(BOOL), "t", "1"},
        {&SQLITE_DIALECT, PLAIN(NUMERIC), "1.50", "'1.50'"},
        {&SQLITE_DIALECT, PLAIN(TEXT), "it's é\\?", "'it''s é\\?'"},
        {&SQLITE_DIALECT, PLAIN(FLOAT8), "0.1", "1.00000000000000e-01"},
        {&SQLITE_DIALECT, PLAIN(FLOAT8), "1e-300", NULL},
        {&SQLITE_DIALECT, PLAIN(FLOAT8), "Infinity", NULL},
        {&MARIADB_DIALECT, NUMERIC(5, 2), "-1.50", "-1.5"},
        {&MARIADB_DIALECT, PLAIN(FLOAT8), "0.30000000000000004", "3.0000000000000004e-01"},
        {&MARIADB_DIALECT, PLAIN(TEXT), "a\\", "(CONVERT(X'615c' USING utf8mb4))"},
        {&MYSQL_DIALECT, PLAIN(TEXT), "a'", "((CONVERT(X'6127' USING utf8mb4)))"},
        {&MARIADB_DIALECT, PLAIN(DATE), "infinity", NULL},
        {&MYSQL_DIALECT, PLAIN(BYTEA), "\\x00ff", "(X'00ff')"},
        {&ORACLE_DIALECT, PLAIN(DATE), "2027-01-31", "TO_DATE('2027-01-31', 'YYYY-MM-DD HH24:MI:SS')"},
        {&ORACLE_DIALECT, PLAIN(TEXT), "", NULL},
        {&ORACLE_DIALECT, PLAIN(TEXT), "é", NULL},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Pb__Table) table = table_of_types(&cases[i].type, 1, 0);
        const Value value = text_value(cases[i].text);
        g_autofree char *literal = sql_types_literal(cases[i].dialect, table, 0, &value, false);

        cr_expect(g_strcmp0(literal, cases[i].literal) == 0, "case %zu gives %s", i,
                  literal != NULL ? literal : "none");
    }
}
