#include "postgres/client/quote.h"
#include "postgres/definition/sequences.h"
#include "target/postgres/diff/keep_sequences.sql.h"
#include "target/postgres/diff/schema_diff.h"

static bool is_serial(const Pb__ColumnDefinition *column)
{
    return g_str_has_prefix(column->default_value, "nextval('") &&
           g_str_has_suffix(column->default_value, "'::regclass)");
}

/* Whether the site has set a default of its own. The last cast is ignored, because its type may have been renamed. */
static bool has_site_default(const Pb__ColumnDefinition *previous, const Pb__ColumnDefinition *own)
{
    const char *cast = g_strrstr(own->default_value, "::");
    const size_t length = cast != NULL ? (size_t)(cast - own->default_value) + 2 : SIZE_MAX;

    return previous != NULL && !previous->is_own && own->default_value[0] != '\0' &&
           strncmp(own->default_value, previous->default_value, length) != 0;
}

bool schema_diff_default_blocks_retype(const Pb__ColumnDefinition *wanted, const Pb__ColumnDefinition *previous,
                                       const Pb__ColumnDefinition *own)
{
    return own->default_value[0] != '\0' && previous->default_value[0] != '\0' &&
           !(is_serial(own) && is_serial(wanted)) && !has_site_default(previous, own);
}

void schema_diff_keep_sequences(DdlScript *script, const char *table, uint32_t attnum, const char *source)
{
    g_autoptr(GString) body = g_string_new("DECLARE owner regclass := ");

    quote_literal(body, table);
    quote_literal(g_string_append(body, "; source_name text := "), source);
    g_string_append_printf(body, "; number int := %u;\n%s", attnum, KEEP_SEQUENCES_SQL);
    g_autofree char *literal = quoted_literal(body->str);
    ddl_script_add(script, STEP_SILENT, "DO %s", literal);
}

/* Whether the column's default uses a sequence that the column owns. */
static bool owns_sequence(const SchemaDiff *diff, const Pb__ColumnDefinition *wanted)
{
    bool owns = false;

    for (size_t i = 0; i < diff->wanted->n_sequences; i++) {
        const Pb__Sequence *sequence = diff->wanted->sequences[i];

        owns = owns || (sequence->tie == PB__SEQUENCE__TIE__OWNED && strcmp(sequence->column, wanted->name) == 0 &&
                        strcmp(sequence->drawing_column, wanted->name) == 0);
    }
    return owns;
}

static void record_sequence(const SchemaDiff *diff, const Pb__Sequence *sequence)
{
    g_autofree char *schema = quoted_literal(sequence->schema);
    g_autofree char *name = quoted_literal(sequence->name);
    g_autofree char *source = quoted_literal(diff->source);

    ddl_script_add(
        diff->script, STEP_SILENT,
        "INSERT INTO trailhub.created_objects SELECT 'sequence', %s, %s, %s WHERE NOT EXISTS (SELECT FROM pg_class c "
        "JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = %s AND relname = %s) ON CONFLICT DO NOTHING",
        schema, name, source, schema, name);
}

/* An identity cannot be added to a column that still owns the sequence of a serial. */
static void release_sequence(const SchemaDiff *diff, const Pb__ColumnDefinition *wanted)
{
    g_autoptr(GString) body = g_string_new("DECLARE owned text := pg_get_serial_sequence(");

    quote_literal(body, diff->table->label);
    quote_literal(g_string_append(body, ", "), wanted->name);
    g_string_append_printf(body, "); BEGIN IF owned IS NOT NULL THEN EXECUTE format('%s', owned); END IF; END",
                           wanted->is_own ? "DROP SEQUENCE %s" : "ALTER SEQUENCE %s OWNED BY NONE");
    g_autofree char *literal = quoted_literal(body->str);
    ddl_script_add(diff->script, STEP_OPTIONAL, "DO %s", literal);
}

/* Creates the sequences that the column uses. Returns the options of its identity, or NULL. */
static char *add_sequences(const SchemaDiff *diff, const Pb__ColumnDefinition *wanted, const char *column)
{
    char *identity = NULL;

    for (size_t i = 0; i < diff->wanted->n_sequences; i++) {
        const Pb__Sequence *sequence = diff->wanted->sequences[i];
        g_autofree char *name = quoted_table(sequence->schema, sequence->name);
        g_autofree char *options = sequence_options(sequence);
        const bool is_owned =
            strcmp(sequence->column, wanted->name) == 0 && sequence->tie <= PB__SEQUENCE__TIE__IDENTITY;

        if (is_owned && sequence->tie == PB__SEQUENCE__TIE__IDENTITY) {
            g_free(identity);
            identity = g_steal_pointer(&options);
        } else if (is_owned || strcmp(sequence->drawing_column, wanted->name) == 0 ||
                   (sequence->tie == PB__SEQUENCE__TIE__USED && strstr(wanted->default_value, "nextval(") != NULL)) {
            record_sequence(diff, sequence);
            ddl_script_add(diff->script, STEP_OPTIONAL, "CREATE SEQUENCE IF NOT EXISTS %s AS %s %s%s%s%s%s", name,
                           sequence->type, options, is_owned ? " OWNED BY " : "", is_owned ? diff->table->label : "",
                           is_owned ? "." : "", is_owned ? column : "");
        }
    }
    return identity;
}

void schema_diff_change_default(const SchemaDiff *diff, const Pb__ColumnDefinition *wanted,
                                const Pb__ColumnDefinition *previous, const Pb__ColumnDefinition *own)
{
    g_autofree char *column = quoted_identifier(wanted->name);
    g_autofree char *alter = g_strdup_printf("ALTER TABLE %s ALTER COLUMN %s", diff->table->label, column);
    const bool is_retyped =
        previous != NULL && own->default_value[0] == '\0' && wanted->default_value[0] != '\0' &&
        (strcmp(previous->type, wanted->type) != 0 || schema_diff_leaves_user_type(diff, wanted->name));
    const bool is_changed = previous == NULL || is_retyped ||
                            strcmp(previous->default_value, wanted->default_value) != 0 ||
                            strcmp(previous->identity, wanted->identity) != 0;
    /* Servers print an expression in different ways. So with `ddl: stop`, any new default is accepted. */
    const bool is_by_hand = diff->halts && own->default_value[0] != '\0' && wanted->default_value[0] != '\0' &&
                            (previous == NULL || strcmp(own->default_value, previous->default_value) != 0);

    /* The column keeps its sequence, even if the source has renamed its own. */
    const bool stays_serial = is_serial(own) && is_serial(wanted) && owns_sequence(diff, wanted);

    if (!is_changed || is_by_hand || stays_serial || has_site_default(previous, own) ||
        (previous != NULL && diff->previous->lacks_defaults) ||
        (strcmp(own->default_value, wanted->default_value) == 0 && strcmp(own->identity, wanted->identity) == 0)) {
        return;
    }
    if (own->identity[0] != '\0' && wanted->identity[0] != '\0') {
        ddl_script_add(diff->script, STEP_OPTIONAL, "%s SET GENERATED %s", alter, wanted->identity);
        return;
    }
    /* A separate DROP, so that the old default is gone even if the target refuses the new one. */
    if (own->identity[0] != '\0' ||
        (own->default_value[0] != '\0' && !(diff->halts && wanted->default_value[0] != '\0'))) {
        ddl_script_add(diff->script, STEP_OPTIONAL, "%s DROP %s", alter,
                       own->identity[0] != '\0' ? "IDENTITY" : "DEFAULT");
    }
    g_autofree char *identity = add_sequences(diff, wanted, column);
    if (wanted->identity[0] != '\0' && identity != NULL) {
        if (previous != NULL && diff->previous->oid != 0) {
            release_sequence(diff, wanted);
        }
        ddl_script_add(diff->script, STEP_OPTIONAL, "%s ADD GENERATED %s AS IDENTITY (%s)", alter, wanted->identity,
                       identity);
    } else if (wanted->default_value[0] != '\0') {
        ddl_script_add(diff->script, STEP_OPTIONAL, "%s SET DEFAULT %s", alter, wanted->default_value);
    }
}
