/* The baseline of targets.py: writes the changes of `oltp` through ODBC, with one prepared statement for each.
 *
 *     statements CONNECTION_STRING FILE TRANSACTIONS_FOR_EACH_COMMIT
 *
 * Each line of the file has the parameters of the UPDATE and then those of the INSERT, with tabs between them. */
#include <sql.h>
#include <sqlext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PARAMETERS = 6,
    TEXT_BYTES = 64
};

typedef struct {
    const char *sql;
    const char *kinds; /* of its parameters: i for an integer, t for text */
    SQLHSTMT handle;
    SQLBIGINT integers[MAX_PARAMETERS];
    char texts[MAX_PARAMETERS][TEXT_BYTES];
    SQLLEN lengths[MAX_PARAMETERS];
} Statement;

static void fail(const char *message)
{
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void check(SQLRETURN result, SQLSMALLINT type, SQLHANDLE handle)
{
    if (!SQL_SUCCEEDED(result)) {
        SQLCHAR message[SQL_MAX_MESSAGE_LENGTH] = "the driver has failed";
        SQLGetDiagRec(type, handle, 1, NULL, NULL, message, sizeof message, NULL);
        fail((const char *)message);
    }
}

static SQLHDBC open_connection(char *connection_string)
{
    SQLHENV environment = NULL;
    SQLHDBC connection = NULL;

    SQLAllocHandle(SQL_HANDLE_ENV, NULL, &environment);
    SQLSetEnvAttr(environment, SQL_ATTR_ODBC_VERSION, (SQLPOINTER)SQL_OV_ODBC3, 0);
    SQLAllocHandle(SQL_HANDLE_DBC, environment, &connection);
    check(SQLDriverConnect(connection, NULL, (SQLCHAR *)connection_string, SQL_NTS, NULL, 0, NULL, SQL_DRIVER_NOPROMPT),
          SQL_HANDLE_DBC, connection);
    check(SQLSetConnectAttr(connection, SQL_ATTR_AUTOCOMMIT, (SQLPOINTER)SQL_AUTOCOMMIT_OFF, 0), SQL_HANDLE_DBC,
          connection);
    return connection;
}

static void prepare(SQLHDBC connection, Statement *statement)
{
    check(SQLAllocHandle(SQL_HANDLE_STMT, connection, &statement->handle), SQL_HANDLE_DBC, connection);
    check(SQLPrepare(statement->handle, (SQLCHAR *)statement->sql, SQL_NTS), SQL_HANDLE_STMT, statement->handle);
    for (SQLUSMALLINT i = 0; statement->kinds[i] != '\0'; i++) {
        check(statement->kinds[i] == 'i'
                  ? SQLBindParameter(statement->handle, i + 1, SQL_PARAM_INPUT, SQL_C_SBIGINT, SQL_BIGINT, 0, 0,
                                     &statement->integers[i], 0, NULL)
                  : SQLBindParameter(statement->handle, i + 1, SQL_PARAM_INPUT, SQL_C_CHAR, SQL_VARCHAR, TEXT_BYTES, 0,
                                     statement->texts[i], TEXT_BYTES, &statement->lengths[i]),
              SQL_HANDLE_STMT, statement->handle);
    }
}

static void execute(Statement *statement, char **fields)
{
    SQLLEN rows = 0;

    for (size_t i = 0; statement->kinds[i] != '\0'; i++) {
        const char *field = strsep(fields, "\t\n");
        if (field == NULL || strlen(field) >= TEXT_BYTES) {
            fail("a line is malformed");
        }
        if (statement->kinds[i] == 'i') {
            statement->integers[i] = strtoll(field, NULL, 10);
        } else {
            statement->lengths[i] = stpcpy(statement->texts[i], field) - statement->texts[i];
        }
    }
    check(SQLExecute(statement->handle), SQL_HANDLE_STMT, statement->handle);
    check(SQLRowCount(statement->handle, &rows), SQL_HANDLE_STMT, statement->handle);
    if (rows != 1) {
        fail("a statement has not written exactly one row");
    }
}

int main(int count, char **arguments)
{
    Statement update = {.sql = "UPDATE account SET balance = ?, owner = ?, changed_at = ? WHERE region = ? AND id = ?",
                        .kinds = "ittii"};
    Statement insert = {.sql = "INSERT INTO entry VALUES (?, ?, ?, ?, ?, ?)", .kinds = "iiittt"};
    FILE *changes = count == 4 ? fopen(arguments[2], "r") : NULL;
    char line[2 * MAX_PARAMETERS * TEXT_BYTES];

    if (changes == NULL) {
        fail("usage: statements CONNECTION_STRING FILE TRANSACTIONS_FOR_EACH_COMMIT");
    }
    const long per_commit = strtol(arguments[3], NULL, 10);
    SQLHDBC connection = open_connection(arguments[1]);
    prepare(connection, &update);
    prepare(connection, &insert);
    for (long done = 1; fgets(line, sizeof line, changes) != NULL; done++) {
        char *fields = line;
        execute(&update, &fields);
        execute(&insert, &fields);
        if (done % per_commit == 0) {
            check(SQLEndTran(SQL_HANDLE_DBC, connection, SQL_COMMIT), SQL_HANDLE_DBC, connection);
        }
    }
    check(SQLEndTran(SQL_HANDLE_DBC, connection, SQL_COMMIT), SQL_HANDLE_DBC, connection);
    return 0;
}
