#include "capture/plan/column_filter.h"

#include "capture/plan/map_columns.h"
#include "plan/table.h"
#include "postgres/catalog/column_names.h"

static bool is_excluded(const Pb__TableSpec *entry, const char *name)
{
    return column_names_contain(entry->columns, entry->n_columns, name) != entry->lists_sent;
}

static const char *find_expression(const Pb__TableSpec *entry, const char *name)
{
    for (size_t i = 0; i < entry->n_map; i++) {
        if (strcmp(entry->map[i]->column, name) == 0) {
            return entry->map[i]->expression;
        }
    }
    return NULL;
}

/* `index` counts the columns that rows carry, and then the others. The result borrows the names. */
static Pb__ExcludedColumn column_at(const Pb__Table *table, size_t index)
{
    const size_t unsent = index - table->n_columns;
    Pb__ExcludedColumn column = PB__EXCLUDED_COLUMN__INIT;

    column.name = index < table->n_columns ? table->columns[index]->name : table->unsent[unsent];
    if (index < table->n_columns) {
        column.attnum = table->columns[index]->attnum;
    } else if (unsent < table->on_source->n_unsent_numbers) { /* a plan of an earlier release has none */
        column.attnum = table->on_source->unsent_numbers[unsent];
    }
    column.listed_as = column.name;
    column.listed_table = table->label;
    return column;
}

static void add_to_table(Pb__Table *table, const Pb__ExcludedColumn *column)
{
    if (column->expression[0] == '\0') {
        MESSAGE_APPEND(table->routing, excluded, (Pb__ExcludedColumn *)message_copy(column));
    } else {
        MESSAGE_APPEND(table->on_source, overwritten, (Pb__ExcludedColumn *)message_copy(column));
    }
}

/* Returns whether the entry excludes or overwrites the column. */
static bool apply_entry(const Pb__TableSpec *entry, Pb__ExcludedColumn *column)
{
    const char *expression = find_expression(entry, column->name);

    if (is_excluded(entry, column->name)) {
        return true;
    }
    column->expression = expression != NULL ? (char *)expression : column->expression;
    return expression != NULL;
}

void column_filter_assume(Pb__FilterGuard *known, const Pb__Table *table, const Pb__TableSpec *entry)
{
    g_autofree char *origin = g_strdup_printf("%s.%s", entry->schema, entry->name[0] != '\0' ? entry->name : "*");

    for (size_t i = 0; i < table->n_columns + table->n_unsent; i++) {
        Pb__ExcludedColumn column = column_at(table, i);

        column.listed_table = origin;
        if (apply_entry(entry, &column)) {
            MESSAGE_APPEND(known, excluded, (Pb__ExcludedColumn *)message_copy(&column));
        }
    }
}

void column_filter_add(Pb__FilterGuard *known, Pb__ExcludedColumn *const *columns, size_t count, const char *label)
{
    for (size_t i = 0; i < count; i++) {
        Pb__ExcludedColumn *column = message_copy(columns[i]);

        if (column->listed_table[0] == '\0') {
            message_take_text(&column->listed_table, g_strdup(label));
        }
        MESSAGE_APPEND(known, excluded, column);
    }
}

uint32_t column_filter_last_attnum(const Pb__Table *table)
{
    uint32_t last = 0;

    for (size_t i = 0; i < table->n_columns + table->n_unsent; i++) {
        last = MAX(last, column_at(table, i).attnum);
    }
    return last;
}

Pb__FilterGuard *column_filter_recall(const Pb__Table *before)
{
    Pb__FilterGuard *known = MESSAGE_NEW(filter_guard);

    known->last_attnum = column_filter_last_attnum(before);
    column_filter_add(known, before->routing->excluded, before->routing->n_excluded, before->label);
    column_filter_add(known, before->on_source->overwritten, before->on_source->n_overwritten, before->label);
    /* A plan that an earlier release stored has no `overwritten`, only the map. */
    for (size_t i = 0; before->on_source->n_overwritten == 0 && i < before->n_columns; i++) {
        Pb__ExcludedColumn column = column_at(before, i);
        const Pb__MappedColumn *mapped = table_mapped_column(before, column.name);

        if (mapped != NULL && !table_excludes(before, column.name)) {
            column.expression = mapped->expression;
            MESSAGE_APPEND(known, excluded, (Pb__ExcludedColumn *)message_copy(&column));
        }
    }
    return known;
}

static bool has_lost_its_name(const Pb__Table *table, const Pb__ExcludedColumn *earlier)
{
    bool has_lost = earlier->attnum != 0;

    for (size_t i = 0; has_lost && i < table->n_columns + table->n_unsent; i++) {
        const Pb__ExcludedColumn column = column_at(table, i);

        has_lost = column.attnum != earlier->attnum || strcmp(column.name, earlier->name) != 0;
    }
    return has_lost;
}

void column_filter_assume_renames(Pb__FilterGuard *known, const Pb__Table *table)
{
    const size_t count = known->last_attnum != 0 ? known->n_excluded : 0;

    for (size_t i = 0; i < count; i++) {
        Pb__ExcludedColumn assumed = *known->excluded[i];

        if (strcmp(assumed.name, assumed.listed_as) != 0 || !has_lost_its_name(table, &assumed)) {
            continue;
        }
        for (size_t k = 0; k < table->n_columns + table->n_unsent; k++) {
            assumed.attnum = column_at(table, k).attnum;
            if (assumed.attnum > known->last_attnum) {
                MESSAGE_APPEND(known, excluded, (Pb__ExcludedColumn *)message_copy(&assumed));
            }
        }
    }
}

/* What is remembered of the column under other names, and so still applies. NULL if the configuration alone decides. */
static const Pb__ExcludedColumn *find_lasting_filter(const Pb__FilterGuard *known, const Pb__ExcludedColumn *column)
{
    for (size_t i = 0; i < known->n_excluded; i++) {
        const Pb__ExcludedColumn *earlier = known->excluded[i];

        if ((earlier->attnum != 0 ? earlier->attnum == column->attnum : strcmp(earlier->name, column->name) == 0) &&
            (strcmp(earlier->listed_as, column->name) != 0 ||
             strcmp(earlier->listed_table, column->listed_table) != 0) &&
            (earlier->expression[0] == '\0' ||
             !map_is_renamed(column->expression, earlier->expression, earlier->listed_as, column->name))) {
            return earlier;
        }
    }
    return NULL;
}

static void decide_column(Pb__Table *table, const Pb__TableSpec *entry, const Pb__FilterGuard *known,
                          Pb__ExcludedColumn column)
{
    const bool is_covered = apply_entry(entry, &column);
    const Pb__ExcludedColumn *earlier = is_excluded(entry, column.name) ? NULL : find_lasting_filter(known, &column);

    if (earlier != NULL) {
        column.listed_as = earlier->listed_as;
        column.expression = earlier->expression;
        if (earlier->expression[0] != '\0' || !is_excluded(entry, earlier->listed_as)) {
            column.listed_table = earlier->listed_table;
        }
    }
    if (earlier != NULL || is_covered) {
        add_to_table(table, &column);
    }
}

/* If so, it may have been renamed or dropped since, and that is no mistake. */
static bool was_excluded(const Pb__FilterGuard *known, const char *listed)
{
    for (size_t i = 0; i < known->n_excluded; i++) {
        if (strcmp(known->excluded[i]->listed_as, listed) == 0 && known->excluded[i]->expression[0] == '\0') {
            return true;
        }
    }
    return false;
}

static bool check_names(Pb__Table *table, const Pb__TableSpec *entry, const Pb__FilterGuard *known, GError **error)
{
    bool ok = true;

    for (size_t i = 0; i < entry->n_columns; i++) {
        Pb__ExcludedColumn gone = PB__EXCLUDED_COLUMN__INIT;

        gone.listed_as = entry->columns[i];
        if (was_excluded(known, gone.listed_as) && !column_names_check(table, gone.listed_as, NULL)) {
            add_to_table(table, &gone);
        } else {
            ok = ok && column_names_check(table, gone.listed_as, error);
        }
    }
    return ok || (entry->name[0] == '\0' &&
                  error_hint(error, "under a wildcard every table must have it; give this one an entry of its own"));
}

static char *describe_past(const Pb__Table *table, const Pb__ExcludedColumn *column)
{
    const bool has_moved = strcmp(column->listed_table, table->label) != 0;

    return g_strdup_printf("%s was %s as %s%s%s", column->name,
                           column->expression[0] != '\0' ? "overwritten by `map`" : "excluded", column->listed_as,
                           has_moved ? " of " : "", has_moved ? column->listed_table : "");
}

static bool hint_edit(const Pb__Table *table, const Pb__TableSpec *entry, const char *edit, GError **error)
{
    if (entry->name[0] == '\0') {
        error_hint(error, "first give %s an entry of its own, with the settings of its wildcard", table->label);
    }
    error_hint(error, "%s, and run: trailhub reload", edit);
    return error_hint(error, "to send the column in clear, do that first; then undo the edit, and reload again");
}

static bool check_excluded(const Pb__Table *table, const Pb__TableSpec *entry, const Pb__ExcludedColumn *column,
                           GError **error)
{
    const bool is_listed = !entry->lists_sent && is_excluded(entry, column->listed_as);

    if (column->name[0] == '\0' || is_excluded(entry, column->name) ||
        (is_listed && !column_names_check(table, column->listed_as, NULL))) {
        return true;
    }
    g_autofree char *past = describe_past(table, column);
    g_autofree char *name = map_spell_column(column->name);
    g_autofree char *edit = g_strdup_printf(entry->lists_sent ? "take %s out of columns" : "add %s to exclude", name);
    error_set(error, ERROR_CONFIG, "%s, and %s", past,
              is_listed ? "another column has that name now" : "this entry would send it");
    return hint_edit(table, entry, edit, error);
}

static bool check_overwritten(const Pb__Table *table, const Pb__TableSpec *entry, const Pb__ExcludedColumn *column,
                              GError **error)
{
    if (strcmp(column->listed_as, column->name) == 0 && strcmp(column->listed_table, table->label) == 0) {
        return true;
    }
    /* If another column has taken the old name, that one must stay overwritten. */
    const bool is_replaced =
        find_expression(entry, column->listed_as) != NULL && !column_names_check(table, column->listed_as, NULL);
    g_autofree char *past = describe_past(table, column);
    g_autofree char *name = map_spell_column(column->name);
    const char *listed = find_expression(entry, column->listed_as);
    const char *earlier =
        listed != NULL && map_is_renamed(listed, column->expression, column->listed_as, column->listed_as)
            ? listed
            : column->expression;
    g_autofree char *expression = map_rename_column(earlier, column->listed_as, column->name);
    g_autofree char *value = map_is_digest(earlier) ? g_strdup("its former expression, with its present name")
                                                    : g_strdup_printf("`%s`", expression);
    g_autofree char *edit = g_strdup_printf("in map, set %s to %s%s%s", name, value, is_replaced ? " and remove " : "",
                                            is_replaced ? column->listed_as : "");
    error_set(error, ERROR_CONFIG, "%s, and this entry does not overwrite it in the same way", past);
    return hint_edit(table, entry, edit, error);
}

static bool check_key(const Pb__Table *table, GError **error)
{
    for (size_t i = 0; i < table->n_key; i++) {
        const char *name = table->columns[table->key[i]]->name;
        if (table_excludes(table, name)) {
            error_set(error, ERROR_CONFIG, "%s is excluded, but the spokes need it to find a row", name);
            return error_hint(error, "send it, or declare another `key:`");
        }
    }
    return true;
}

bool column_filter_decide(Pb__Table *table, const Pb__TableSpec *entry, const Pb__FilterGuard *known, GError **error)
{
    bool ok = true;

    for (size_t i = 0; i < table->n_columns + table->n_unsent; i++) {
        decide_column(table, entry, known, column_at(table, i));
    }
    for (size_t i = 0; ok && i < table->routing->n_excluded; i++) {
        ok = check_excluded(table, entry, table->routing->excluded[i], error);
    }
    for (size_t i = 0; ok && i < table->on_source->n_overwritten; i++) {
        ok = check_overwritten(table, entry, table->on_source->overwritten[i], error);
    }
    return check_names(table, entry, known, ok ? error : NULL) && ok && check_key(table, error);
}
