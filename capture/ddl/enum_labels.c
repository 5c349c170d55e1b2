#include "capture/ddl/enum_labels.h"

#include "plan/table.h"
#include "postgres/catalog/catalog.h"
#include "proto/message.h"

static GHashTable *set_of(uint64_t *numbers, size_t count)
{
    GHashTable *set = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (size_t i = 0; i < count; i++) {
        g_hash_table_add(set, &numbers[i]);
    }
    return set;
}

static bool includes(uint64_t *all, size_t all_count, const uint64_t *some, size_t some_count)
{
    g_autoptr(GHashTable) set = set_of(all, all_count);
    bool found = true;

    for (size_t i = 0; found && i < some_count; i++) {
        found = g_hash_table_contains(set, &some[i]);
    }
    return found;
}

bool enum_labels_are_kept_by_column(const Pb__Column *column, const Pb__Column *earlier)
{
    return includes(column->labels, column->n_labels, earlier->labels, earlier->n_labels);
}

static bool is_untouched(const Pb__Column *column, const Pb__Column *earlier)
{
    return enum_labels_are_kept_by_column(column, earlier) &&
           includes(column->label_versions, column->n_label_versions, earlier->label_versions,
                    earlier->n_label_versions);
}

static bool holds_for_all(const Pb__Table *table, const Pb__Table *before,
                          bool (*test)(const Pb__Column *column, const Pb__Column *earlier))
{
    for (size_t i = 0; i < before->n_columns; i++) {
        const Pb__Column *earlier = before->columns[i];
        const Pb__Column *column = earlier->n_labels > 0 ? table_column(table, earlier->attnum) : NULL;

        if (column != NULL && !test(column, earlier)) {
            return false;
        }
    }
    return true;
}

bool enum_labels_are_kept(const Pb__Table *table, const Pb__Table *before)
{
    return holds_for_all(table, before, enum_labels_are_kept_by_column);
}

bool enum_labels_are_untouched(const Pb__Table *table, const Pb__Table *before)
{
    return holds_for_all(table, before, is_untouched);
}

static GArray *hash_labels(const PGresult *rows)
{
    GArray *hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));

    for (int row = 0; row < PQntuples(rows); row++) {
        g_array_append_vals(hashes, &(uint64_t){catalog_hash_label(rows, row)}, 1);
    }
    return hashes;
}

/* The place of the column's first label that is among the rows, or the count of its labels. */
static size_t find_first(const Pb__Column *column, GHashTable *hashes)
{
    size_t place = 0;

    while (place < column->n_labels && !g_hash_table_contains(hashes, &column->labels[place])) {
        place++;
    }
    return place;
}

bool enum_labels_concern(const Pb__Column *column, DdlEvent *event)
{
    if (column->n_labels == 0 || column->is_enum) {
        return column->base_type_oid == ddl_event_number(event, "type");
    }
    g_autoptr(GArray) former = hash_labels(ddl_event_rows(event, "former_enums"));
    g_autoptr(GHashTable) hashes = set_of((uint64_t *)(void *)former->data, former->len);
    return find_first(column, hashes) < column->n_labels;
}

bool enum_labels_are_missed(const Pb__Column *column, DdlEvent *event)
{
    /* A column that is no enum itself may also hold the labels of other enums. */
    if (!column->is_enum && g_strcmp0(ddl_event_text(event, "isolation"), "read committed") == 0) {
        return false;
    }
    g_autoptr(GArray) seen = hash_labels(ddl_event_rows(event, "former_enums"));
    g_autoptr(GArray) present = hash_labels(ddl_event_rows(event, "enums"));

    g_array_append_vals(seen, present->data, present->len);
    return !includes((uint64_t *)(void *)seen->data, seen->len, column->labels, column->n_labels);
}

static void clear_labels(Pb__Column *column)
{
    g_clear_pointer(&column->labels, g_free);
    g_clear_pointer(&column->label_versions, g_free);
    column->n_labels = column->n_label_versions = 0;
    message_clear_texts(&column->enum_labels, &column->n_enum_labels);
}

static void append_label(Pb__Column *column, const Pb__Column *earlier, size_t place)
{
    MESSAGE_APPEND(column, labels, earlier->labels[place]);
    if (place < earlier->n_label_versions) {
        MESSAGE_APPEND(column, label_versions, earlier->label_versions[place]);
    }
}

void enum_labels_copy(Pb__Column *column, const Pb__Column *earlier)
{
    clear_labels(column);
    for (size_t i = 0; i < earlier->n_labels; i++) {
        append_label(column, earlier, i);
    }
    for (size_t i = 0; i < earlier->n_enum_labels; i++) {
        MESSAGE_APPEND(column, enum_labels, g_strdup(earlier->enum_labels[i]));
    }
}

static void note_lost_names(Pb__Table *table, const PGresult *former, const PGresult *present)
{
    g_autoptr(GArray) kept = hash_labels(present);
    g_autoptr(GHashTable) hashes = set_of((uint64_t *)(void *)kept->data, kept->len);

    for (int row = 0; row < PQntuples(former); row++) {
        g_autofree char *name = result_bytes(former, row, ENUM_LOGGED_LABEL);
        bool is_news = !g_hash_table_contains(hashes, &(uint64_t){catalog_hash_label(former, row)});

        for (size_t i = 0; is_news && i < table->on_source->n_former_labels; i++) {
            is_news = strcmp(table->on_source->former_labels[i], name) != 0;
        }
        if (is_news) {
            MESSAGE_APPEND(table->on_source, former_labels, (char *)g_steal_pointer(&name));
        }
    }
}

void enum_labels_replace(Pb__Table *table, Pb__Column *column, DdlEvent *event)
{
    const PGresult *present = ddl_event_rows(event, "enums");
    const PGresult *former = ddl_event_rows(event, "former_enums");
    g_autoptr(GArray) replaced = hash_labels(former);
    g_autoptr(GHashTable) hashes = set_of((uint64_t *)(void *)replaced->data, replaced->len);
    Pb__Column *earlier = message_copy(column);
    const size_t first = find_first(earlier, hashes);

    clear_labels(column);
    for (size_t i = 0; i <= earlier->n_labels; i++) {
        for (int row = 0; i == first && row < PQntuples(present); row++) {
            catalog_add_label(table, column, present, row);
        }
        if (i < earlier->n_labels && (column->is_enum || g_hash_table_contains(hashes, &earlier->labels[i]))) {
            table->structure -= earlier->labels[i];
        } else if (i < earlier->n_labels) {
            append_label(column, earlier, i);
        }
    }
    note_lost_names(table, former, present);
    message_free(earlier);
}

static bool may_spell(const Value *value, const Pb__Column *column, const char *name)
{
    const size_t length = strlen(name);

    if (column->is_enum) {
        return value_equal(value, &(Value){name, (uint32_t)length, VALUE_TEXT});
    }
    /* Within an array or a composite, these are escaped. */
    return value->kind == VALUE_TEXT &&
           (strpbrk(name, "\"\\") != NULL || memmem(value->text, value->length, name, length) != NULL);
}

bool enum_labels_may_be_outdated(const Pb__Table *table, const Value *row)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        for (size_t k = 0; table->columns[i]->n_labels > 0 && k < table->on_source->n_former_labels; k++) {
            if (may_spell(&row[i], table->columns[i], table->on_source->former_labels[k])) {
                return true;
            }
        }
    }
    return false;
}
