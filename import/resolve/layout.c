#include "import/resolve/layout.h"

#include "config/identifier.h"
#include "config/limits.h"

#include <string.h>

static GPtrArray *copy_list(Arena *arena, GPtrArray *list)
{
    GPtrArray *copy = arena_list(arena);

    if (list != NULL) {
        g_ptr_array_extend(copy, list, NULL, NULL);
    }
    return copy;
}

static void remove_computed(GPtrArray *computed, const char *column)
{
    for (guint i = computed->len; i > 0; i--) {
        if (g_str_equal(((const PrmAssignment *)computed->pdata[i - 1])->column, column)) {
            g_ptr_array_remove_index(computed, i - 1);
        }
    }
}

/* Gives the row a column, whose `formula` is simplified. */
static void set_column(Arena *arena, RowColumns *row, PrmAssignment column)
{
    remove_computed(row->computed, column.column);
    if (column.formula->kind != FORMULA_COLUMN || !g_str_equal(column.formula->text, column.column)) {
        PrmAssignment *kept = ARENA_ARRAY(arena, PrmAssignment, 1);

        *kept = column;
        g_ptr_array_add(row->computed, kept);
    } else if (row->listed != NULL) {
        texts_add_once(row->listed, column.column);
    }
}

/* Keeps only the columns of COLS. */
static void keep_listed(Arena *arena, RowColumns *row, const RowColumns *before, const PrmSelection *selection)
{
    for (guint i = 0; i < selection->columns->len; i++) {
        const char *name = selection->columns->pdata[i];
        const Formula *formula = row_column(arena, before, name);

        if (formula != NULL) {
            set_column(arena, row, (PrmAssignment){name, formula, selection->place});
        }
    }
}

bool row_columns_apply(Arena *arena, RowColumns *row, const PrmSelection *selection, PrmPlace *place, GError **error)
{
    const RowColumns before = *row;
    const bool keeps_others = selection->assignments == NULL || selection->uses_defaults;
    const bool starts_empty = !keeps_others || selection->columns != NULL;

    row->listed = starts_empty ? arena_list(arena) : before.listed != NULL ? copy_list(arena, before.listed) : NULL;
    row->computed = copy_list(arena, starts_empty ? NULL : before.computed);
    row->excluded = copy_list(arena, before.excluded);
    if (keeps_others && selection->columns != NULL) {
        keep_listed(arena, row, &before, selection);
    }
    for (guint i = 0; selection->excluded != NULL && i < selection->excluded->len; i++) {
        remove_computed(row->computed, selection->excluded->pdata[i]);
        texts_add_once(row->excluded, selection->excluded->pdata[i]);
    }
    for (guint i = 0; selection->assignments != NULL && i < selection->assignments->len; i++) {
        PrmAssignment column = *(const PrmAssignment *)selection->assignments->pdata[i];

        column.formula = formula_simplify(arena, column.formula, &before, error);
        if (column.formula == NULL) {
            *place = column.place;
            return false;
        }
        set_column(arena, row, column);
    }
    return true;
}

static GPtrArray *find_inputs(Arena *arena, const RowColumns *row)
{
    GPtrArray *inputs = arena_list(arena);

    for (guint i = 0; i < row->computed->len; i++) {
        formula_add_columns(((const PrmAssignment *)row->computed->pdata[i])->formula, inputs);
    }
    return inputs;
}

static bool describe_map(Arena *arena, const RowColumns *row, TableLayout *layout, PrmPlace *place, GError **error)
{
    layout->map = arena_list(arena);
    for (guint i = 0; i < row->computed->len; i++) {
        const PrmAssignment *assignment = row->computed->pdata[i];
        ImportedColumn *column = ARENA_ARRAY(arena, ImportedColumn, 1);
        const char *caveat = NULL;

        *column = (ImportedColumn){assignment->column, translate_map(arena, assignment->formula, &caveat, error)};
        if (column->sql == NULL) {
            *place = assignment->place;
            return false;
        }
        g_ptr_array_add(layout->map, column);
    }
    return layout->map->len <= MAP_MAX_COLUMNS ||
           error_set(error, ERROR_PROBLEM, "a map computes at most %d columns", MAP_MAX_COLUMNS);
}

/* A spoke computes a map, so the inputs must be sent. */
static bool describe_columns(Arena *arena, const RowColumns *row, TableLayout *layout, GError **error)
{
    const GPtrArray *inputs = find_inputs(arena, row);

    layout->excluded = row->listed == NULL && row->excluded->len > 0 ? row->excluded : NULL;
    layout->columns = row->listed != NULL ? arena_list(arena) : NULL;
    for (guint i = 0; row->listed != NULL && i < row->listed->len; i++) {
        if (!texts_have(row->excluded, row->listed->pdata[i])) {
            g_ptr_array_add(layout->columns, row->listed->pdata[i]);
        }
    }
    for (guint i = 0; i < inputs->len; i++) {
        if (texts_have(row->excluded, inputs->pdata[i])) {
            error_set(error, ERROR_PROBLEM, "COLMAP reads the excluded column %s, which a spoke would have to get",
                      (const char *)inputs->pdata[i]);
            return error_hint(error, "add a column with the result to the source's table, and send that");
        }
        if (layout->columns != NULL) {
            texts_add_once(layout->columns, inputs->pdata[i]);
        }
    }
    return layout->columns == NULL || layout->columns->len > 0 ||
           error_set(error, ERROR_PROBLEM, "none of its columns would be sent");
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Adds a line for each name. Fails if PostgreSQL would cut one off. */
static bool add_names(Arena *arena, GPtrArray *lines, const char *key, const GPtrArray *names, GError **error)
{
    for (guint i = 0; names != NULL && i < names->len; i++) {
        if (strlen(names->pdata[i]) > IDENTIFIER_MAX_BYTES) {
            return error_set(error, ERROR_PROBLEM, "the name %s is longer than PostgreSQL's %d bytes",
                             (const char *)names->pdata[i], IDENTIFIER_MAX_BYTES);
        }
        g_ptr_array_add(lines, (void *)arena_format(arena, "%s %s", key, (const char *)names->pdata[i]));
    }
    return true;
}

bool layout_describe(Arena *arena, const RowColumns *row, const PrmName *source, TableLayout *layout, PrmPlace *place,
                     GError **error)
{
    const PrmName *target = &layout->target;
    GPtrArray *lines = arena_list(arena);
    GPtrArray *computed = arena_list(arena);

    if (!describe_map(arena, row, layout, place, error) || !describe_columns(arena, row, layout, error)) {
        return false;
    }
    for (guint i = 0; i < layout->map->len; i++) {
        const ImportedColumn *column = layout->map->pdata[i];

        g_ptr_array_add(computed, (void *)column->column);
        g_ptr_array_add(lines, (void *)arena_format(arena, "map %s = %s", column->column, column->sql));
    }
    g_ptr_array_add(lines, (void *)arena_format(arena, "target %s.%s", target->schema,
                                                g_str_equal(target->table, source->table) ? "*" : target->table));
    if (!add_names(arena, lines, "computed", computed, error) ||
        !add_names(arena, lines, "columns", layout->columns, error) ||
        !add_names(arena, lines, "exclude", layout->excluded, error)) {
        return false;
    }
    g_ptr_array_sort(lines, compare_texts);
    layout->summary = arena_join(arena, lines, "\n");
    return true;
}

/* Whether the row has the value of this column of the source, under any name. */
static bool has_value_of(Arena *arena, const RowColumns *row, const char *column)
{
    const Formula *own = row_column(arena, row, column);

    for (guint i = 0; i < row->computed->len; i++) {
        const Formula *formula = ((const PrmAssignment *)row->computed->pdata[i])->formula;

        if (formula->kind == FORMULA_COLUMN && g_str_equal(formula->text, column)) {
            return true;
        }
    }
    return own != NULL && own->kind == FORMULA_COLUMN && g_str_equal(own->text, column);
}

bool layout_check_withheld(Importer *importer, Arena *arena, const RowColumns *row, PrmPlace *place, GError **error)
{
    for (guint i = 0; i < row->computed->len; i++) {
        const PrmAssignment *assignment = row->computed->pdata[i];
        g_autoptr(GPtrArray) inputs = g_ptr_array_new();

        formula_add_columns(assignment->formula, inputs);
        for (guint k = 0; k < inputs->len; k++) {
            if (!has_value_of(arena, row, inputs->pdata[k])) {
                *place = assignment->place;
                error_set(error, ERROR_PROBLEM,
                          "this COLMAP keeps the value of %s from the site, but a spoke would need it for the map",
                          (const char *)inputs->pdata[k]);
                return error_hint(error, "remove the COLMAP, and compute the column in the copy, with a map in "
                                         "feed.tables; or, if the site may see the value, move it to the Replicat");
            }
        }
        if (!has_value_of(arena, row, assignment->column) && !texts_have(row->excluded, assignment->column) &&
            (row->listed == NULL || texts_have(row->listed, assignment->column))) {
            importer_note(
                importer, assignment->place,
                "if the source has a column %s, its value travels to the spoke; to prevent that, also name it "
                "in COLSEXCEPT",
                assignment->column);
        }
    }
    return true;
}

void layout_note_differences(Importer *importer, Arena *arena, const RowColumns *row, PrmPlace place)
{
    const GPtrArray *inputs = find_inputs(arena, row);
    GPtrArray *extra = arena_list(arena);

    for (guint i = 0; i < inputs->len; i++) {
        if (row_column(arena, row, inputs->pdata[i]) == NULL) {
            g_ptr_array_add(extra, inputs->pdata[i]);
        }
    }
    if (extra->len > 0) {
        importer_note(importer, place,
                      "the spoke needs %s to compute the map, and a table that it creates has that too; to prevent "
                      "it, create the site's table first",
                      arena_join(arena, extra, ", "));
    }
    for (guint i = 0; i < row->computed->len; i++) {
        const PrmAssignment *assignment = row->computed->pdata[i];
        const char *caveat = NULL;

        if (translate_map(arena, assignment->formula, &caveat, NULL) != NULL && caveat != NULL) {
            importer_note(importer, assignment->place, "%s", caveat);
        }
    }
}
