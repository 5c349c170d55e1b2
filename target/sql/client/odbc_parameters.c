#include "target/sql/client/odbc_parameters.h"

#include <inttypes.h>
#include <sqlext.h>

enum {
    INT64_DIGITS = 19,
    DOUBLE_DIGITS = 15,
    /* The widest number as text, with a terminator. It also stands for a binary one when sizes are added up. */
    NUMBER_BYTES = 32,
    MAX_RUNS = 5000
};

typedef struct {
    SqlValueKind kind; /* SQL_VALUE_NULL while all values are NULL */
    size_t width;
    SQLSMALLINT c_type;
    SQLSMALLINT sql_type;
    SQLULEN size;
    char *values;
    SQLLEN *lengths;
} ParameterArray;

struct OdbcParameters {
    ParameterArray *arrays;
    size_t count;
    size_t runs;
    char *values;
    SQLLEN *lengths;
    SQLUSMALLINT *statuses;
};

static size_t value_length(const SqlValue *value)
{
    return value->kind >= SQL_VALUE_TEXT ? value->length : 0;
}

static size_t value_width(const SqlValue *value)
{
    /* Some drivers look for a terminator although they are given the length. */
    const size_t width = value->kind >= SQL_VALUE_TEXT ? (size_t)value->length + 1 : NUMBER_BYTES;

    return (width + sizeof(int64_t) - 1) / sizeof(int64_t) * sizeof(int64_t);
}

/* Each element of an array is as wide as the widest, and all have one type. */
static bool add_run(OdbcParameters *parameters, const SqlValue *values, size_t max_bytes)
{
    size_t run_bytes = 0;

    for (size_t i = 0; parameters->runs > 0 && i < parameters->count; i++) {
        const ParameterArray *array = &parameters->arrays[i];
        run_bytes += MAX(array->width, value_width(&values[i])) + sizeof(SQLLEN);
        if (values[i].kind != SQL_VALUE_NULL && array->kind != SQL_VALUE_NULL && values[i].kind != array->kind) {
            return false;
        }
    }
    if (run_bytes * (parameters->runs + 1) > max_bytes) {
        return false;
    }
    for (size_t i = 0; i < parameters->count; i++) {
        ParameterArray *array = &parameters->arrays[i];
        array->width = MAX(array->width, value_width(&values[i]));
        array->size = MAX(array->size, value_length(&values[i]));
        array->kind = MAX(array->kind, values[i].kind);
    }
    parameters->runs++;
    return true;
}

static bool is_long_binding(SqlBinding binding)
{
    return binding == BIND_LONG_TEXT || binding == BIND_LONG_BYTES;
}

static bool must_run_alone(const SqlStatement *statement, const SqlValue *values, const SessionDialect *dialect)
{
    for (size_t i = 0; dialect->max_short_bytes > 0 && statement->bindings != NULL && i < statement->parameter_count;
         i++) {
        if (is_long_binding(statement->bindings[i]) && value_length(&values[i]) > dialect->max_short_bytes) {
            return true;
        }
    }
    return false;
}

static void add_runs(OdbcParameters *parameters, const SqlStatement *statement, size_t first_run, size_t max_bytes,
                     const SessionDialect *dialect)
{
    const size_t end = MIN(MAX(statement->runs, 1), first_run + MAX_RUNS);

    for (size_t run = first_run; run < end; run++) {
        const SqlValue *values = &statement->values[run * parameters->count];
        const bool is_alone = must_run_alone(statement, values, dialect);
        if ((is_alone && run > first_run) || !add_run(parameters, values, max_bytes) || is_alone) {
            return;
        }
    }
}

static void choose_types(ParameterArray *array, SqlBinding binding, const SessionDialect *dialect)
{
    static const SqlValueKind kinds[] = {
        [BIND_INTEGER] = SQL_VALUE_INTEGER, [BIND_REAL] = SQL_VALUE_REAL,   [BIND_TEXT] = SQL_VALUE_TEXT,
        [BIND_LONG_TEXT] = SQL_VALUE_TEXT,  [BIND_BYTES] = SQL_VALUE_BYTES, [BIND_LONG_BYTES] = SQL_VALUE_BYTES};
    const SqlValueKind kind = array->kind != SQL_VALUE_NULL ? array->kind : kinds[binding];
    const bool is_long = is_long_binding(binding) && array->size > dialect->max_short_bytes;

    if (dialect->sends_numbers_as_text && (kind == SQL_VALUE_INTEGER || kind == SQL_VALUE_REAL)) {
        array->c_type = SQL_C_CHAR;
        array->sql_type = SQL_VARCHAR;
        array->size = array->width = NUMBER_BYTES;
        return;
    }
    switch (kind) {
    case SQL_VALUE_INTEGER:
        array->c_type = SQL_C_SBIGINT;
        array->sql_type = SQL_BIGINT;
        array->size = INT64_DIGITS;
        array->width = sizeof(int64_t);
        break;
    case SQL_VALUE_REAL:
        array->c_type = SQL_C_DOUBLE;
        array->sql_type = SQL_DOUBLE;
        array->size = DOUBLE_DIGITS;
        array->width = sizeof(double);
        break;
    case SQL_VALUE_BYTES:
        array->c_type = SQL_C_BINARY;
        array->sql_type = is_long ? SQL_LONGVARBINARY : SQL_VARBINARY;
        break;
    default:
        array->c_type = SQL_C_CHAR;
        array->sql_type = is_long ? SQL_LONGVARCHAR : SQL_VARCHAR;
    }
}

static void store_value(ParameterArray *array, size_t run, const SqlValue *value)
{
    char *element = array->values + run * array->width;

    if (value->kind == SQL_VALUE_NULL) {
        array->lengths[run] = SQL_NULL_DATA;
    } else if (value->kind >= SQL_VALUE_TEXT) {
        memcpy(element, value->bytes, value->length);
        element[value->length] = '\0';
        array->lengths[run] = value->length;
    } else if (array->c_type == SQL_C_CHAR && value->kind == SQL_VALUE_REAL) {
        array->lengths[run] = (SQLLEN)strlen(g_ascii_dtostr(element, (int)array->width, value->real));
    } else if (array->c_type == SQL_C_CHAR) {
        array->lengths[run] = g_snprintf(element, array->width, "%" PRId64, value->integer);
    } else {
        memcpy(element, value->kind == SQL_VALUE_REAL ? (const void *)&value->real : &value->integer, array->width);
        array->lengths[run] = (SQLLEN)array->width;
    }
}

OdbcParameters *odbc_parameters_new(const SqlStatement *statement, size_t first_run, size_t max_bytes,
                                    const SessionDialect *dialect)
{
    OdbcParameters *parameters = g_new(OdbcParameters, 1);
    const size_t count = statement->parameter_count;
    size_t run_bytes = 0;

    *parameters = (OdbcParameters){.arrays = g_new0(ParameterArray, count), .count = count, .runs = count == 0};
    if (count > 0) {
        add_runs(parameters, statement, first_run, max_bytes, dialect);
    }
    for (size_t i = 0; i < count; i++) {
        choose_types(&parameters->arrays[i], statement->bindings != NULL ? statement->bindings[i] : BIND_TEXT, dialect);
        run_bytes += parameters->arrays[i].width;
    }
    char *next = parameters->values = g_malloc_n(parameters->runs, run_bytes);
    parameters->lengths = g_new(SQLLEN, parameters->runs * count);
    parameters->statuses = g_new0(SQLUSMALLINT, parameters->runs);
    for (size_t i = 0; i < count; i++) {
        ParameterArray *array = &parameters->arrays[i];
        array->values = next;
        array->lengths = parameters->lengths + i * parameters->runs;
        next += array->width * parameters->runs;
        for (size_t run = 0; run < parameters->runs; run++) {
            store_value(array, run, &statement->values[(first_run + run) * count + i]);
        }
    }
    return parameters;
}

void odbc_parameters_free(OdbcParameters *parameters)
{
    g_free(parameters->statuses);
    g_free(parameters->lengths);
    g_free(parameters->values);
    g_free(parameters->arrays);
    g_free(parameters);
}

size_t odbc_parameters_runs(const OdbcParameters *parameters)
{
    return parameters->runs;
}

SQLRETURN odbc_parameters_bind(OdbcParameters *parameters, SQLHSTMT handle)
{
    SQLRETURN status = SQLSetStmtAttr(handle, SQL_ATTR_PARAMSET_SIZE, GSIZE_TO_POINTER(parameters->runs), 0);

    if (SQL_SUCCEEDED(status)) {
        status = SQLSetStmtAttr(handle, SQL_ATTR_PARAM_STATUS_PTR, parameters->statuses, 0);
    }
    for (size_t i = 0; SQL_SUCCEEDED(status) && i < parameters->count; i++) {
        const ParameterArray *array = &parameters->arrays[i];
        status = SQLBindParameter(handle, (SQLUSMALLINT)(i + 1), SQL_PARAM_INPUT, array->c_type, array->sql_type,
                                  MAX(array->size, 1), 0, array->values, (SQLLEN)array->width, array->lengths);
    }
    return status;
}

bool odbc_parameters_have_failed(const OdbcParameters *parameters)
{
    for (size_t run = 0; run < parameters->runs; run++) {
        if (parameters->statuses[run] != SQL_PARAM_SUCCESS &&
            parameters->statuses[run] != SQL_PARAM_SUCCESS_WITH_INFO) {
            return true;
        }
    }
    return false;
}
