#include "base/sqlstate.h"
#include "target/sql/client/sql_error.h"

#include <criterion/criterion.h>

static const char *sqlstate_of(const SessionDialect *dialect, int number, const char *odbc_state)
{
    return sql_error_from_odbc(dialect, number, odbc_state, "").sqlstate;
}

Test(sql_error, tells_apart_the_violations_that_odbc_gives_one_code)
{
    cr_assert_str_eq(sqlstate_of(&MARIADB_SESSION, 1062, "23000"), UNIQUE_VIOLATION);
    cr_assert_str_eq(sqlstate_of(&MYSQL_SESSION, 1048, "23000"), "23502");
    cr_assert_str_eq(sqlstate_of(&MARIADB_SESSION, 1452, "23000"), "23503");
    cr_assert_str_eq(sqlstate_of(&ORACLE_SESSION, 1, "23000"), UNIQUE_VIOLATION);
    cr_assert_str_eq(sqlstate_of(&ORACLE_SESSION, 12899, "HY000"), VALUE_TOO_LONG);
    cr_assert_str_eq(sqlstate_of(&ORACLE_SESSION, 20123, "HY000"), "P0001");
}

Test(sql_error, a_lost_connection_a_lock_a_deadlock_and_a_full_disk_are_retried)
{
    const int mariadb[] = {2002, 2006, 2013, 1053, 1927, 1205, 1213, 1021, 1114, 1040};
    const int oracle[] = {3113, 3135, 12541, 1089, 54, 60, 1653, 30036};

    for (size_t i = 0; i < G_N_ELEMENTS(mariadb); i++) {
        const char *sqlstate = sqlstate_of(&MARIADB_SESSION, mariadb[i], "HY000");
        cr_expect(sqlstate_classify(sqlstate) == ERROR_RETRY && !sql_error_keeps_transaction(sqlstate), "%d",
                  mariadb[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(oracle); i++) {
        cr_expect_eq(sqlstate_classify(sqlstate_of(&ORACLE_SESSION, oracle[i], "HY000")), ERROR_RETRY, "%d", oracle[i]);
    }
    cr_assert_str_eq(sql_error_from_odbc(&MYSQL_SESSION, 1030, "HY000", "28 - 'No space left on device'").sqlstate,
                     "53100");
}

Test(sql_error, an_unknown_number_keeps_a_standard_class_but_never_means_a_missing_row)
{
    cr_assert_str_eq(sqlstate_of(&MARIADB_SESSION, 9999, "22018"), "22018");
    cr_assert_str_eq(sqlstate_of(NULL, 0, "08S01"), CONNECTION_FAILURE);
    cr_assert_str_eq(sqlstate_of(&MARIADB_SESSION, 1329, MISSING_ROW), "XX000");
    cr_assert_str_eq(sqlstate_of(&MARIADB_SESSION, 1242, TOO_MANY_ROWS), "XX000");
    cr_assert_not(sql_error_keeps_transaction("XX000"));
}

Test(sql_error, a_message_loses_its_signature_and_can_be_shown_without_its_values)
{
    g_autofree char *text = sql_error_odbc_text("[ma-3.1.15][10.11.19-MariaDB]Duplicate entry '[ann]'\nmore");
    g_autoptr(GError) error = NULL;

    sql_error_set(&error, (SqlErrorMeaning){.sqlstate = UNIQUE_VIOLATION}, text);
    const char *shown = error_public(error);
    cr_assert(error_is(error, ERROR_CONFLICT));
    cr_assert_str_eq(error->message, "SQLSTATE 23505: Duplicate entry '[ann]'");
    cr_assert_str_eq(shown, "SQLSTATE 23505");
}

Test(sql_error, versions_are_compared_by_their_numbers)
{
    g_autoptr(GError) error = NULL;

    cr_assert(sql_check_version(&MARIADB_DIALECT, "10.11.000019", NULL));
    cr_assert(sql_check_version(&MARIADB_DIALECT, "10.05.000002", NULL));
    cr_assert(sql_check_version(&MYSQL_DIALECT, "09.00.000001", NULL));
    cr_assert(sql_check_version(&ORACLE_DIALECT, "19.00.0000", NULL));
    cr_assert_not(sql_check_version(&MYSQL_DIALECT, "8.0.16-log", NULL));
    cr_assert_not(sql_check_version(&MARIADB_DIALECT, "10.04.000034", &error));
    cr_assert_str_eq(error->message, "MariaDB 10.04.000034 is not supported\nhint: upgrade it to 10.5.2 or later");
}
