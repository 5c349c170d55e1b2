#include "tests/unit/import/support.h"

#include "tests/unit/config/support.h"

static const char *find_text(const char *const *pairs, const char *path)
{
    g_autofree char *wanted = g_canonicalize_filename(path, "/");

    for (; *pairs != NULL; pairs += 2) {
        g_autofree char *own = g_canonicalize_filename(pairs[0] + (pairs[0][0] == '+'), "/");

        if (g_str_equal(own, wanted)) {
            return pairs[1];
        }
    }
    return NULL;
}

static bool exists(void *pairs, const char *path)
{
    return find_text(pairs, path) != NULL;
}

static GBytes *read_text(void *pairs, const char *path, GError **error)
{
    const char *text = find_text(pairs, path);

    (void)error;
    return g_bytes_new(text, strlen(text));
}

static void append_list(GString *text, const char *key, char **items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_string_append_printf(text, "%s%s", i == 0 ? key : ",", items[i]);
    }
}

static void append_policies(GString *text, const GPtrArray *policies)
{
    for (guint i = 0; i < policies->len; i++) {
        const Pb__Policy *policy = policies->pdata[i];

        g_string_append_printf(text, " %s=%s", policy->sqlstate[0] != '\0' ? policy->sqlstate : "default",
                               policy->action == PB__ERROR_ACTION__STOP      ? "stop"
                               : policy->action == PB__ERROR_ACTION__DISCARD ? "discard"
                                                                             : "overwrite");
    }
}

static void append_table(GString *text, const ConfigTable *table)
{
    const Pb__TableSpec *spec = &table->spec;

    g_string_append_printf(text, "%s.%s%s", spec->schema, spec->name[0] != '\0' ? spec->name : "*",
                           spec->skip ? " skip" : "");
    if (spec->where[0] != '\0') {
        g_string_append_printf(text, " where=(%s)", spec->where);
    }
    if (spec->target_schema[0] != '\0') {
        g_string_append_printf(text, " target=%s.%s", spec->target_schema,
                               spec->target_name[0] != '\0' ? spec->target_name : "*");
    }
    append_list(text, " key=", spec->key, spec->n_key);
    append_list(text, spec->lists_sent ? " columns=" : " exclude=", spec->columns, spec->n_columns);
    for (size_t i = 0; i < spec->n_map; i++) {
        g_string_append_printf(text, " %s:=(%s)", spec->map[i]->column, spec->map[i]->expression);
    }
    append_policies(text, table->on_error);
}

static char *describe_tables(const Config *config)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < config->sources->len; i++) {
        const ConfigSource *source = config->sources->pdata[i];

        for (guint k = 0; k < source->tables->len; k++) {
            g_string_append(text, text->len > 0 ? "\n" : "");
            if (config->sources->len > 1) {
                g_string_append_printf(text, "%s: ", source->name);
            }
            append_table(text, source->tables->pdata[k]);
        }
        for (guint k = 0; k < source->sequences->len; k++) {
            const Pb__TableSpec *sequence = source->sequences->pdata[k];

            g_string_append_printf(text, "\nsequence %s.%s", sequence->schema, sequence->name);
        }
    }
    return g_string_free(text, FALSE);
}

static char *describe_spokes(const Config *config)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < config->spokes->len; i++) {
        const ConfigSpoke *spoke = config->spokes->pdata[i];

        g_string_append_printf(text, "%s%s%s", i > 0 ? "\n" : "", spoke->name, spoke->halts_on_ddl ? " ddl=stop" : "");
        for (guint k = 0; k < spoke->vars->len; k++) {
            const Pb__Var *var = spoke->vars->pdata[k];

            g_string_append_printf(text, " %s=%s", var->name, var->is_list ? "[" : "");
            for (size_t m = 0; m < var->n_values; m++) {
                g_string_append_printf(text, "%s%s", m > 0 ? "|" : "",
                                       var->values[m]->is_null ? "~" : var->values[m]->text);
            }
            g_string_append(text, var->is_list ? "]" : "");
        }
        append_policies(text, spoke->on_error);
        if (spoke->workers > 1) {
            g_string_append_printf(text, " workers=%u", spoke->workers);
        }
    }
    return g_string_free(text, FALSE);
}

static Imported import_pairs(const char *const *pairs)
{
    const PrmFiles files = {exists, read_text, (void *)pairs};
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    Imported imported = {0};

    for (const char *const *pair = pairs; *pair != NULL; pair += 2) {
        if (pair[0][0] != '+') {
            g_ptr_array_add(paths, (void *)pair[0]);
        }
    }
    if (!import_parameter_files(&files, (char **)paths->pdata, paths->len, &imported.result, &error)) {
        cr_expect(error_is(error, ERROR_CONFIG) && strcasestr(error->message, "sekret") == NULL, "%s", error->message);
        imported.error = g_strdup(error->message);
        return imported;
    }
    cr_expect_null(strcasestr(imported.result.configuration, "sekret"), "%s", imported.result.configuration);
    cr_expect_null(strcasestr(imported.result.notes, "sekret"), "%s", imported.result.notes);
    g_autoptr(Config) config = load(imported.result.configuration);
    imported.tables = describe_tables(config);
    imported.spokes = describe_spokes(config);
    return imported;
}

Imported import_texts(const char *path, ...)
{
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    va_list arguments;

    va_start(arguments, path);
    for (const char *text = path; text != NULL; text = va_arg(arguments, const char *)) {
        g_ptr_array_add(pairs, (void *)text);
    }
    va_end(arguments);
    g_ptr_array_add(pairs, NULL);
    return import_pairs((const char *const *)pairs->pdata);
}

void imported_clear(Imported *imported)
{
    import_result_clear(&imported->result);
    g_free(imported->error);
    g_free(imported->tables);
    g_free(imported->spokes);
}

static void assert_complete(const Imported *imported)
{
    cr_assert_null(imported->error, "%s", imported->error);
    cr_expect(!imported->result.is_incomplete, "%s", imported->result.notes);
}

static void assert_same(const char *found, const char *expected)
{
    cr_expect(g_str_equal(found, expected), "expected:\n%s\ngot:\n%s", expected, found);
}

static void assert_has(const char *text, const char *part)
{
    cr_expect(text != NULL && strstr(text, part) != NULL, "expected \"%s\" in: %s", part, text != NULL ? text : "");
}

void assert_tables(Imported imported, const char *expected)
{
    assert_complete(&imported);
    assert_same(imported.tables, expected);
    imported_clear(&imported);
}

void assert_spokes(Imported imported, const char *expected)
{
    assert_complete(&imported);
    assert_same(imported.spokes, expected);
    imported_clear(&imported);
}

void assert_noted(Imported imported, const char *expected)
{
    assert_complete(&imported);
    assert_has(imported.result.notes, expected);
    imported_clear(&imported);
}

void assert_left_out(Imported imported, const char *note, const char *tables)
{
    cr_assert_null(imported.error, "%s", imported.error);
    cr_expect(imported.result.is_incomplete, "complete: %s", imported.tables);
    assert_has(imported.result.notes, note);
    assert_same(imported.tables, tables);
    imported_clear(&imported);
}

void assert_malformed(Imported imported, const char *expected)
{
    assert_has(imported.error, expected);
    imported_clear(&imported);
}
