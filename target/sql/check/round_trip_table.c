/* The table has a number and a value. Row i starts with sample i, and an update gives it the next one. */
#include "target/sql/check/round_trip_table.h"

#include "base/text.h"
#include "plan/type_oids.h"
#include "proto/message.h"
#include "target/sql/catalog/sql_names.h"
#include "target/sql/ddl/sql_own_table.h"
#include "target/sql/table/sql_table_match.h"
#include "target/sql/verify/sql_scan.h"
#include "target/sql/write/sql_rows.h"

#define SCRATCH_TABLE SQL_OWN_PREFIX "round_trip"

enum {
    NUMBER,
    VALUE,
    WIDTH
};

enum {
    SHOWN_END_BYTES = 20
};

typedef struct {
    const char *text; /* NULL for NULL */
    SqlValue number;
    SqlValue value;
} EncodedSample;

typedef struct {
    SqlTarget *target;
    const SampleType *type;
    SqlTable *by_key;
    SqlTable *by_row; /* the same table, as if the source did not enforce its key */
    GArray *samples;  /* of EncodedSample */
    GStringChunk *scratch;
    guint shift; /* row i must have sample i + shift */
    guint rows_read;
} TypeTrial;

static void add_column(Pb__Table *table, const char *name, const char *type, uint32_t oid, int32_t typmod)
{
    Pb__Column *column = MESSAGE_NEW(column);

    message_take_text(&column->name, g_strdup(name));
    message_take_text(&column->type, g_strdup(type));
    column->base_type_oid = oid;
    column->base_typmod = typmod;
    MESSAGE_APPEND(table, columns, column);
}

static Pb__Table *source_table(const SampleType *type, bool key_is_loose)
{
    Pb__Table *table = MESSAGE_NEW(table);
    const uint32_t key = type->is_key ? VALUE : NUMBER;

    message_take_text(&table->label, g_strdup(SCRATCH_TABLE));
    message_take_text(&table->name, g_strdup(SCRATCH_TABLE));
    message_take_text(&table->encoding, g_strdup("UTF8"));
    add_column(table, "n", "integer", OID_INT4, -1);
    add_column(table, "v", type->name, type->oid, type->typmod);
    MESSAGE_APPEND(table, key, key);
    table->key_is_loose = key_is_loose;
    return table;
}

static bool create_table(SqlConnection *connection, const char *name, const Pb__Table *table, GError **error)
{
    const Dialect *dialect = connection->dialect;
    g_autoptr(Pb__SqlLayout) layout = sql_layout_new(dialect, table, NULL);
    g_autofree char *quoted = sql_quote(dialect, name);
    g_autofree char *body = sql_own_table_body(dialect, table, NULL, layout);
    g_autofree char *sql = g_strdup_printf("CREATE TABLE %s %s", quoted, body);

    return sql_execute_once(connection, sql, error) || error_prefix(error, "cannot create %s: ", name);
}

/* If it exists. A check that was killed may have left it. */
static bool drop_table(SqlConnection *connection, const char *name, GError **error)
{
    g_autofree char *quoted = sql_quote(connection->dialect, name);
    g_autofree char *sql = g_strconcat("DROP TABLE ", quoted, NULL);
    g_autoptr(SqlTableInfo) info = NULL;

    return ((!connection->in_transaction || sql_rollback(connection, error)) &&
            sql_catalog_read_table(connection, name, &info, error) &&
            (info == NULL || sql_execute_once(connection, sql, error))) ||
           error_prefix(error, "cannot drop %s: ", name);
}

static bool describe(SqlTarget *target, const char *name, const Pb__Table *table, SqlTable **found, GError **error)
{
    SqlTableInfo *info = NULL;

    if (!sql_catalog_read_table(target->connection, name, &info, error)) {
        return false;
    }
    if (info == NULL) {
        error_set(error, ERROR_PROBLEM, "the catalog does not show %s after it was created", name);
        return false;
    }
    *found = sql_table_match(target, table, NULL, info);
    return sql_table_check_fit(*found, error);
}

static const EncodedSample *sample_at(const TypeTrial *trial, guint i)
{
    return &g_array_index(trial->samples, EncodedSample, i % trial->samples->len);
}

static bool encode(const TypeTrial *trial, uint32_t column, const char *text, SqlValue *result)
{
    const Value value = text != NULL ? (Value){text, (uint32_t)strlen(text), VALUE_TEXT} : (Value){.kind = VALUE_NULL};
    const char *sqlstate = NULL;

    return sql_codec_encode(trial->by_key->columns[column].codec, &value, result, trial->scratch, &sqlstate, NULL);
}

static void encode_samples(TypeTrial *trial, const GPtrArray *texts)
{
    for (guint i = 0; i < texts->len; i++) {
        g_autofree char *number = g_strdup_printf("%u", trial->samples->len);
        EncodedSample sample = {.text = texts->pdata[i]};

        if (encode(trial, NUMBER, g_string_chunk_insert(trial->scratch, number), &sample.number) &&
            encode(trial, VALUE, sample.text, &sample.value)) {
            g_array_append_val(trial->samples, sample);
        }
    }
}

static char *shown_text(const char *text)
{
    g_autofree char *ends = text != NULL ? text_ends(text, SHOWN_END_BYTES) : NULL;

    return ends != NULL ? g_strdup_printf("'%s'", ends) : g_strdup("NULL");
}

static char *shown_value(const TypeTrial *trial, const SqlValue *value)
{
    Value decoded;

    if (!sql_codec_decode(trial->by_key->columns[VALUE].codec, value, &decoded, trial->scratch)) {
        g_autofree char *text = sql_value_copy_text(value);
        return value->kind == SQL_VALUE_TEXT ? shown_text(text) : g_strdup("a value that the type cannot have");
    }
    g_autofree char *text = decoded.kind == VALUE_TEXT ? g_strndup(decoded.text, decoded.length) : NULL;
    return shown_text(text);
}

static bool compare_row(void *context, const SqlValue *row, GError **error)
{
    TypeTrial *trial = context;
    guint number = 0;

    while (number < trial->samples->len && !sql_codec_equal(&sample_at(trial, number)->number, &row[NUMBER])) {
        number++;
    }
    if (number == trial->samples->len) {
        return error_set(error, ERROR_PROBLEM, "a row came back with a number that was not written");
    }
    const EncodedSample *wanted = sample_at(trial, number + trial->shift);
    trial->rows_read++;
    if (sql_codec_equal(&wanted->value, &row[VALUE])) {
        return true;
    }
    g_autofree char *written = shown_text(wanted->text);
    g_autofree char *found = shown_value(trial, &row[VALUE]);
    return error_set(error, ERROR_PROBLEM, "%s came back as %s", written, found);
}

static bool compare_rows(TypeTrial *trial, guint count, GError **error)
{
    trial->rows_read = 0;
    return sql_read_rows(trial->target, trial->by_key, compare_row, trial, error) &&
           (trial->rows_read == count ||
            error_set(error, ERROR_PROBLEM, "the table has %u rows instead of %u", trial->rows_read, count));
}

/* Text that a driver converts wrongly in both directions comes back unchanged, but the server counts other characters.
 */
static bool compare_lengths(const TypeTrial *trial, GError **error)
{
    g_autofree char *sql =
        g_strdup_printf("SELECT SUM(%s(%s)) FROM %s", trial->target->dialect->types->count_characters,
                        trial->by_key->columns[VALUE].name, trial->by_key->name);
    int64_t written = 0;
    int64_t stored = 0;

    for (guint i = 0; i < trial->samples->len; i++) {
        written += g_utf8_strlen(sample_at(trial, i)->text, -1);
    }
    return sql_query_integer(trial->target->connection, SQL_PLAIN(sql), &stored, error) &&
           (stored == written ||
            error_set(error, ERROR_PROBLEM,
                      "the server counts %" G_GINT64_FORMAT " characters instead of %" G_GINT64_FORMAT
                      ", so it does not take the driver's text for UTF-8",
                      stored, written));
}

/* Gives each row the sample that `shift` says, or deletes it. Then commits, and reads the table. */
static bool write_rows(TypeTrial *trial, const SqlTable *table, RecordKind kind, bool is_single, GError **error)
{
    const bool is_assigned[WIDTH] = {[NUMBER] = trial->type->is_key, [VALUE] = !trial->type->is_key};
    const SqlRowsRequest request = {kind, kind == RECORD_UPDATE ? is_assigned : NULL,
                                    .unassigned_bytes = sizeof(SqlValue), .is_by_key = table->has_unique_key};
    g_autoptr(SqlRows) rows = sql_rows_new_for(trial->target, table, &request);
    const guint count = trial->samples->len;

    for (guint i = 0; i < count; i++) {
        const SqlValue row[WIDTH] = {sample_at(trial, i)->number, sample_at(trial, i + trial->shift)->value};
        const uint32_t key = table->base.table->key[0];
        const SqlValue identity[WIDTH] = {row[key], row[WIDTH - 1 - key]};

        if (!sql_rows_add(rows, kind == RECORD_INSERT ? NULL : identity, kind == RECORD_DELETE ? NULL : row, error) ||
            (is_single && !sql_rows_flush(rows, error))) {
            return false;
        }
    }
    return sql_rows_flush(rows, error) && sql_commit(trial->target->connection, error) &&
           compare_rows(trial, kind == RECORD_DELETE ? 0 : count, error);
}

/* A single delete finds its row by all columns, which proves that a parameter is equal to the stored value. */
static bool write_all_ways(TypeTrial *trial, GError **error)
{
    static const RecordKind kinds[] = {RECORD_INSERT, RECORD_UPDATE, RECORD_DELETE};
    const bool is_text_key = trial->type->is_key && trial->type->oid == OID_TEXT;

    for (size_t step = 0; step < 2 * G_N_ELEMENTS(kinds); step++) {
        const RecordKind kind = kinds[step % G_N_ELEMENTS(kinds)];
        const bool is_single = step < G_N_ELEMENTS(kinds);
        const SqlTable *table = is_single && kind == RECORD_DELETE ? trial->by_row : trial->by_key;

        trial->shift = kind == RECORD_INSERT ? 0 : 1;
        if (!write_rows(trial, table, kind, is_single, error) ||
            (is_text_key && kind == RECORD_INSERT && !compare_lengths(trial, error))) {
            return error_prefix(error, "with %s of %s: ", record_verb(kind), is_single ? "single rows" : "many rows");
        }
    }
    return true;
}

static bool try_samples(SqlTarget *target, const SampleType *type, const char *name, RoundTrip *result, GError **error)
{
    g_autoptr(Pb__Table) firm = source_table(type, false);
    g_autoptr(Pb__Table) loose = source_table(type, true);
    g_autoptr(GPtrArray) texts = sample_type_texts(type);
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(EncodedSample));
    g_autoptr(GStringChunk) scratch = g_string_chunk_new(1024);
    TypeTrial trial = {target, type, .samples = samples, .scratch = scratch};
    bool ok = create_table(target->connection, name, firm, error) &&
              describe(target, name, firm, &trial.by_key, error) && describe(target, name, loose, &trial.by_row, error);

    if (ok) {
        result->target_type = g_strdup(trial.by_key->columns[VALUE].info->declared);
        encode_samples(&trial, texts);
        result->tried = samples->len;
        result->refused = texts->len - samples->len;
        ok = samples->len > 1 ? write_all_ways(&trial, error)
                              : error_set(error, ERROR_PROBLEM, "a spoke would refuse its ordinary values");
    }
    target_table_free((TargetTable *)trial.by_key);
    target_table_free((TargetTable *)trial.by_row);
    return ok;
}

bool round_trip_prove(SqlTarget *target, const SampleType *type, RoundTrip *result, GError **error)
{
    g_autofree char *name = sql_table_name(target->dialect, "public", SCRATCH_TABLE);

    *result = (RoundTrip){.source_type = type->name};
    if (!drop_table(target->connection, name, error)) {
        return false;
    }
    result->is_exact = try_samples(target, type, name, result, error);
    return drop_table(target->connection, name, result->is_exact ? error : NULL) && result->is_exact;
}
