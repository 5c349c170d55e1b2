#include "postgres/catalog/row_identity.h"

#include "plan/table_links.h"
#include "postgres/catalog/column_names.h"
#include "proto/message.h"
#include "proto/record.h"

static bool index_has(const UniqueIndex *index, const char *name)
{
    return column_names_contain((char *const *)index->columns->pdata, index->columns->len, name);
}

static bool index_covers(const UniqueIndex *index, const RowIdentity *identity)
{
    for (size_t i = 0; i < identity->column_count; i++) {
        if (!index_has(index, identity->columns[i])) {
            return false;
        }
    }
    return true;
}

/* An index on exactly the identity's columns, none of which can be NULL. */
static const UniqueIndex *find_exact_index(const GPtrArray *indexes, const RowIdentity *identity)
{
    const UniqueIndex *found = NULL;

    for (guint i = 0; i < indexes->len; i++) {
        const UniqueIndex *index = indexes->pdata[i];
        if (index->is_not_null && index->columns->len == identity->column_count && index_covers(index, identity) &&
            (found == NULL || index->is_primary)) {
            found = index;
        }
    }
    return found;
}

static RowIdentity identity_by(const UniqueIndex *index)
{
    const RowIdentityKind kind = index->is_primary    ? ROW_IDENTITY_PRIMARY_KEY
                                 : index->is_not_null ? ROW_IDENTITY_UNIQUE_INDEX
                                                      : ROW_IDENTITY_NULLABLE_INDEX;
    return (RowIdentity){kind, index, (char *const *)index->columns->pdata, index->columns->len};
}

static bool is_carried(const Pb__Table *table, const UniqueIndex *index)
{
    for (size_t i = 0; i < table->n_unsent; i++) {
        if (index_has(index, table->unsent[i])) {
            return false;
        }
    }
    return true;
}

static RowIdentity best_index(const Pb__Table *table, const GPtrArray *indexes, bool logs_whole_rows)
{
    RowIdentity best = {.kind = ROW_IDENTITY_ALL_COLUMNS};

    for (guint i = 0; i < indexes->len; i++) {
        const UniqueIndex *index = indexes->pdata[i];
        if (!is_carried(table, index)) {
            continue;
        }
        /* The log has the old values of only this index. They are enough, unless a rule needs the whole row. */
        if (index->is_replica_identity && !index->is_ours && index->is_not_null && !logs_whole_rows) {
            return identity_by(index);
        }
        best = identity_by(index).kind < best.kind ? identity_by(index) : best;
    }
    return best;
}

static bool check_declared(const Pb__Table *table, const Pb__TableSpec *spec, GError **error)
{
    for (size_t i = 0; i < spec->n_key; i++) {
        if (column_names_contain(table->unsent, table->n_unsent, spec->key[i])) {
            error_set(error, ERROR_CONFIG, "the column %s is generated, and the source does not log it", spec->key[i]);
            return error_hint(error, UNSENT_HINT);
        }
        if (!column_names_check(table, spec->key[i], error)) {
            return false;
        }
    }
    return true;
}

bool row_identity_choose(Pb__Table *table, const Pb__TableSpec *spec, const GPtrArray *indexes, bool old_rows_on_hub,
                         RowIdentity *identity, GError **error)
{
    const bool logs_whole_rows = table_reads_whole_rows(table) && !old_rows_on_hub;
    const bool is_valid = check_declared(table, spec, error);

    if (!is_valid) {
        *identity = (RowIdentity){.kind = ROW_IDENTITY_ALL_COLUMNS};
    } else if (spec->n_key > 0) {
        *identity = (RowIdentity){ROW_IDENTITY_DECLARED, NULL, spec->key, spec->n_key};
        identity->index = find_exact_index(indexes, identity);
    } else {
        *identity = best_index(table, indexes, logs_whole_rows);
    }
    for (uint32_t i = 0; i < table->n_columns; i++) {
        if (column_names_contain(identity->columns, identity->column_count, table->columns[i]->name)) {
            MESSAGE_APPEND(table, key, i);
        }
    }
    table->key_is_loose = table->n_key > 0 && (identity->index == NULL || !identity->index->is_not_null);
    table->whole_old_rows = table->n_key == 0 || table->key_is_loose || logs_whole_rows;
    return is_valid;
}

static const UniqueIndex *find_logged(char present, const GPtrArray *indexes)
{
    for (guint i = 0; i < indexes->len; i++) {
        const UniqueIndex *index = indexes->pdata[i];
        if ((present == 'd' && index->is_primary) || (present == 'i' && index->is_replica_identity)) {
            return index;
        }
    }
    return NULL;
}

const UniqueIndex *row_identity_any_index(const GPtrArray *indexes)
{
    const UniqueIndex *found = NULL;

    for (guint i = 0; i < indexes->len; i++) {
        const UniqueIndex *index = indexes->pdata[i];
        found = index->is_not_null && (found == NULL || index->is_primary) ? index : found;
    }
    return found;
}

ReplicaIdentity row_identity_choose_replica_identity(const Pb__Table *table, const RowIdentity *identity, char present,
                                                     const GPtrArray *indexes, FullPolicy full)
{
    const UniqueIndex *logged = find_logged(present, indexes);
    const UniqueIndex *best = table->whole_old_rows ? NULL : find_exact_index(indexes, identity);

    if (best != NULL && !best->is_primary && full != FULL_FAILS_UPDATES) {
        best = NULL;
    }
    if (present == 'f' && (full == FULL_IS_UNWANTED || full == FULL_FAILS_UPDATES)) {
        /* Even an index that logs too little lets the application's updates work. */
        best = best == NULL && full == FULL_FAILS_UPDATES ? row_identity_any_index(indexes) : best;
        return (ReplicaIdentity){best, best == NULL && full == FULL_IS_UNWANTED};
    }
    if (present == 'f' || table->whole_old_rows || full == FULL_IS_REQUIRED) {
        return (ReplicaIdentity){NULL, present == 'f'};
    }
    if (logged != NULL && index_covers(logged, identity) && (!logged->is_ours || logged == best)) {
        return (ReplicaIdentity){logged, true};
    }
    /* Another subscriber may need the columns that the owner has chosen to log. FULL includes them. */
    return (ReplicaIdentity){logged == NULL || logged->is_ours ? best : NULL, false};
}

char *replica_identity_clause(const ReplicaIdentity *wanted_identity)
{
    if (wanted_identity->index == NULL || wanted_identity->index->is_primary) {
        return g_strdup(wanted_identity->index == NULL ? "FULL" : "DEFAULT");
    }
    return g_strconcat("USING INDEX ", wanted_identity->index->name, NULL);
}
