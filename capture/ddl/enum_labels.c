#include "capture/ddl/enum_labels.h"

#include "plan/table.h"
#include "postgres/catalog/catalog.h"
#include "postgres/catalog/column_names.h"
#include "proto/message.h"

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

/* Adds the hash of each label to the set, and returns the set. */
static GHashTable *add_labels(GHashTable *set, const Rows *labels)
{
    for (int row = 0; row < rows_count(labels); row++) {
        g_hash_table_add(set, g_memdup2(&(uint64_t){catalog_hash_label(labels, row)}, sizeof(uint64_t)));
    }
    return set;
}

/* The index of the first number that is in the set, or is not; or else `count`. */
static size_t find_first(const uint64_t *numbers, size_t count, GHashTable *set, bool is_in_set)
{
    size_t index = 0;

    while (index < count && (bool)g_hash_table_contains(set, &numbers[index]) != is_in_set) {
        index++;
    }
    return index;
}

static bool includes(uint64_t *all, size_t all_count, const uint64_t *some, size_t some_count)
{
    g_autoptr(GHashTable) set = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (size_t i = 0; i < all_count; i++) {
        g_hash_table_add(set, &all[i]);
    }
    return find_first(some, some_count, set, false) == some_count;
}

bool enum_labels_are_kept_by_column(const Pb__Column *column, const Pb__Column *earlier)
{
    return includes(column->labels, column->n_labels, earlier->labels, earlier->n_labels);
}

bool enum_labels_are_kept(const Pb__Table *table, const Pb__Table *before, LabelComparison comparison)
{
    for (size_t i = 0; i < before->n_columns; i++) {
        const Pb__Column *earlier = before->columns[i];
        const Pb__Column *column = earlier->n_labels > 0 ? table_column(table, earlier->attnum) : NULL;

        if (column != NULL &&
            (!enum_labels_are_kept_by_column(column, earlier) ||
             (comparison == LABELS_NEVER_RENAMED && !includes(column->label_versions, column->n_label_versions,
                                                              earlier->label_versions, earlier->n_label_versions)))) {
            return false;
        }
    }
    return true;
}

bool enum_labels_concern(const Pb__Column *column, const DdlEvent *event)
{
    if (column->n_labels == 0 || column->is_enum) {
        return column->base_type_oid == event->oid;
    }
    g_autoptr(GHashTable) former = add_labels(new_set(), event->former_labels);
    return find_first(column->labels, column->n_labels, former, true) < column->n_labels;
}

bool enum_labels_are_missed(const Pb__Column *column, const DdlEvent *event)
{
    /* An array or a composite may also hold the labels of other enums. */
    if (!column->is_enum && event->is_read_committed) {
        return false;
    }
    g_autoptr(GHashTable) seen =
        add_labels(add_labels(new_set(), event->former_labels), event->description.column_enums);
    return find_first(column->labels, column->n_labels, seen, false) < column->n_labels;
}

static void clear_labels(Pb__Column *column)
{
    g_clear_pointer(&column->labels, g_free);
    g_clear_pointer(&column->label_versions, g_free);
    column->n_labels = column->n_label_versions = 0;
    message_clear_texts(&column->enum_labels, &column->n_enum_labels);
}

static void append_label(Pb__Column *column, const Pb__Column *earlier, size_t index)
{
    MESSAGE_APPEND(column, labels, earlier->labels[index]);
    if (index < earlier->n_label_versions) {
        MESSAGE_APPEND(column, label_versions, earlier->label_versions[index]);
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

static void remember_lost_names(Pb__SourceState *state, const DdlEvent *event)
{
    g_autoptr(GHashTable) present = add_labels(new_set(), event->description.column_enums);

    for (int row = 0; row < rows_count(event->former_labels); row++) {
        g_autofree char *name = bytea_to_string(rows_text(event->former_labels, row, ENUM_LOGGED_LABEL));

        if (!g_hash_table_contains(present, &(uint64_t){catalog_hash_label(event->former_labels, row)}) &&
            !column_names_contain(state->former_labels, state->n_former_labels, name)) {
            MESSAGE_APPEND(state, former_labels, (char *)g_steal_pointer(&name));
        }
    }
}

void enum_labels_replace(Pb__Table *table, Pb__Column *column, const DdlEvent *event)
{
    const Rows *present = event->description.column_enums;
    g_autoptr(GHashTable) former = add_labels(new_set(), event->former_labels);
    Pb__Column *earlier = message_copy(column);
    const size_t first = find_first(earlier->labels, earlier->n_labels, former, true);

    clear_labels(column);
    for (size_t i = 0; i <= earlier->n_labels; i++) {
        for (int row = 0; i == first && row < rows_count(present); row++) {
            catalog_add_label(table, column, present, row);
        }
        if (i < earlier->n_labels && (column->is_enum || g_hash_table_contains(former, &earlier->labels[i]))) {
            table->structure -= earlier->labels[i];
        } else if (i < earlier->n_labels) {
            append_label(column, earlier, i);
        }
    }
    remember_lost_names(table->on_source, event);
    message_free(earlier);
}

static bool may_contain(const Value *value, const Pb__Column *column, const char *name)
{
    const size_t length = strlen(name);

    if (column->is_enum) {
        return value_equal(value, &(Value){name, (uint32_t)length, VALUE_TEXT});
    }
    /* Inside an array or a composite, quotes and backslashes are escaped, so such a name cannot be searched for. */
    return value->kind == VALUE_TEXT &&
           (strpbrk(name, "\"\\") != NULL || memmem(value->text, value->length, name, length) != NULL);
}

bool enum_labels_may_be_outdated(const Pb__Table *table, const Value *row)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        for (size_t k = 0; table->columns[i]->n_labels > 0 && k < table->on_source->n_former_labels; k++) {
            if (may_contain(&row[i], table->columns[i], table->on_source->former_labels[k])) {
                return true;
            }
        }
    }
    return false;
}
