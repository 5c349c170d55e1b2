#include "postgres/definition.h"

#include "postgres/collation_definitions.sql.h"
#include "postgres/column_definitions.sql.h"
#include "postgres/definition_sql.h"
#include "postgres/derived_type_definitions.sql.h"
#include "postgres/index_definitions.sql.h"
#include "postgres/locale.h"
#include "postgres/need_definitions.sql.h"
#include "postgres/partition_expressions.sql.h"
#include "postgres/quote.h"
#include "postgres/sequences.h"
#include "proto/message.h"
#include "proto/projection.h"

typedef struct {
    Database *database; /* NULL where all is taken from answers */
    Pb__TableDefinition *definition;
    const Pb__Table *table; /* NULL where only needs are read */
    GString *lost_indexes;  /* an array parameter: those that are on a withheld column */
    bool may_have_needs;
    uint32_t locale_use; /* of all that has been read */
} Reader;

/* The type with the domains in it replaced by their bases. Those have been read, since needs come in order. */
static char *strip_domains(const Reader *reader, const char *type)
{
    for (size_t i = 0; i < reader->definition->n_needs; i++) {
        const Pb__Need *need = reader->definition->needs[i];
        if (need->kind == PB__NEED__KIND__DOMAIN && g_str_has_prefix(type, need->label)) {
            const char *rest = type + strlen(need->label);
            if (*rest == '\0' || *rest == '[') {
                return g_strconcat(need->base_type, rest, NULL);
            }
        }
    }
    return g_strdup(type);
}

static void find_base_types(const Reader *reader, Pb__ColumnDefinition **columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        columns[i]->base_type = strip_domains(reader, columns[i]->type);
    }
}

static bool compare_partitions(Reader *reader, const char *relation, Pb__ColumnDefinition *column, GError **error)
{
    g_autoptr(PGresult) varies = database_query(reader->database, PARTITION_EXPRESSIONS_SQL,
                                                PARAMETERS(relation, column->name, column->generation), error);

    if (varies != NULL && result_bool(varies, 0, 0)) {
        message_take_text(&column->obstacle, g_strdup("the table's partitions generate it in different ways"));
    }
    return varies != NULL;
}

/* Of column_definitions.sql. */
enum {
    COLUMN_NAME,
    COLUMN_TYPE,
    COLUMN_COLLATION,
    COLUMN_NOT_NULL,
    COLUMN_GENERATION,
    COLUMN_IS_VIRTUAL,
    COLUMN_TREE,
    COLUMN_MAY_VARY,
    COLUMN_MAY_HAVE_NEEDS,
    COLUMN_NUMBER,
    COLUMN_DEFAULT,
    COLUMN_IDENTITY,
    COLUMN_MISSING
};

static void find_inputs(const PGresult *result, const char *tree, Pb__ColumnDefinition *column)
{
    for (int row = 0; tree[0] != '\0' && row < PQntuples(result); row++) {
        g_autofree char *reference = g_strdup_printf(":varattno %s ", PQgetvalue(result, row, COLUMN_NUMBER));
        if (strstr(tree, reference) != NULL) {
            MESSAGE_APPEND(column, inputs, result_copy(result, row, COLUMN_NAME));
        }
    }
    /* No other system column is allowed there. */
    if (strstr(tree, ":varattno -") != NULL) {
        message_take_text(&column->obstacle, g_strdup("it depends on tableoid, which is another on the target"));
    }
}

static bool read_column(Reader *reader, const char *relation, const PGresult *result, int row,
                        Pb__ColumnDefinition *column, GError **error)
{
    column->name = result_copy(result, row, COLUMN_NAME);
    column->type = result_copy(result, row, COLUMN_TYPE);
    column->collation = result_copy(result, row, COLUMN_COLLATION);
    column->not_null = result_bool(result, row, COLUMN_NOT_NULL);
    column->generation = result_copy(result, row, COLUMN_GENERATION);
    column->is_virtual = result_bool(result, row, COLUMN_IS_VIRTUAL);
    find_inputs(result, PQgetvalue(result, row, COLUMN_TREE), column);
    column->attnum = (uint32_t)result_integer(result, row, COLUMN_NUMBER);
    column->default_value = result_copy(result, row, COLUMN_DEFAULT);
    column->identity = result_copy(result, row, COLUMN_IDENTITY);
    column->has_missing = !PQgetisnull(result, row, COLUMN_MISSING);
    column->missing = result_copy(result, row, COLUMN_MISSING);
    if (reader->database == NULL) {
        return true;
    }
    const bool found =
        (!result_bool(result, row, COLUMN_MAY_VARY) || compare_partitions(reader, relation, column, error)) &&
        locale_find_use(reader->database, PQgetvalue(result, row, COLUMN_TREE), &column->locale_use, error);
    reader->may_have_needs |= result_bool(result, row, COLUMN_MAY_HAVE_NEEDS);
    reader->locale_use |= column->locale_use;
    return found;
}

static bool take_columns(Reader *reader, const char *relation, const PGresult *result, Pb__ColumnDefinition ***columns,
                         size_t *count, GError **error)
{
    bool sound = result != NULL;

    *columns = g_new(Pb__ColumnDefinition *, PQntuples(result));
    *count = 0;
    for (int row = 0; sound && row < PQntuples(result); row++) {
        (*columns)[(*count)++] = MESSAGE_NEW(column_definition);
        sound = read_column(reader, relation, result, row, (*columns)[row], error);
    }
    return sound;
}

static bool read_columns(Reader *reader, const char *relation, Pb__ColumnDefinition ***columns, size_t *count,
                         GError **error)
{
    g_autoptr(PGresult) result =
        database_query_often(reader->database, COLUMN_DEFINITIONS_SQL, PARAMETERS(relation), error);

    return take_columns(reader, relation, result, columns, count, error);
}

/* Notes why a target cannot generate the column as the source does. It is not to learn what is withheld. */
static void check_inputs(const Pb__Table *table, Pb__ColumnDefinition *column)
{
    for (size_t i = 0; i < column->n_inputs; i++) {
        if (table_withholds(table, column->inputs[i])) {
            message_take_text(&column->obstacle,
                              g_strdup("it reads a column that is withheld; withhold both or neither"));
            message_take_text(&column->generation, g_strdup("NULL"));
            message_clear_texts(&column->inputs, &column->n_inputs);
        } else if (table_formula(table, column->inputs[i]) != NULL) {
            message_take_text(&column->obstacle, g_strdup_printf("it reads %s, which is mapped", column->inputs[i]));
        }
    }
}

static void project_columns(const Reader *reader)
{
    Pb__TableDefinition *definition = reader->definition;
    size_t kept = 0;

    for (size_t i = 0; i < definition->n_columns; i++) {
        Pb__ColumnDefinition *column = definition->columns[i];
        if (table_withholds(reader->table, column->name)) {
            message_free(column);
            continue;
        }
        if (table_formula(reader->table, column->name) != NULL) {
            message_take_text(&column->generation, NULL);
            message_clear_texts(&column->inputs, &column->n_inputs);
        }
        check_inputs(reader->table, column);
        definition->columns[kept++] = column;
    }
    definition->n_columns = kept;
}

/* Returns whether all of them are sent. */
static bool name_columns(const Reader *reader, char *numbers, Pb__IndexDefinition *index)
{
    bool are_sent = true;

    while (*numbers != '\0') {
        const uint64_t attnum = g_ascii_strtoull(numbers, &numbers, 10);
        for (size_t i = 0; i < reader->definition->n_columns; i++) {
            const Pb__ColumnDefinition *column = reader->definition->columns[i];
            if (column->attnum == attnum) {
                MESSAGE_APPEND(index, columns, g_strdup(column->name));
                are_sent = are_sent && !table_withholds(reader->table, column->name);
            }
        }
    }
    return are_sent;
}

static bool read_index(Reader *reader, const PGresult *result, int row, GError **error)
{
    enum {
        NAME,
        IS_CONSTRAINT,
        IS_UNIQUE,
        DEFINITION,
        LENIENT,
        TREE,
        FOLDS_CASE,
        MAY_HAVE_NEEDS,
        OID,
        COLUMNS
    };
    Pb__IndexDefinition *index = MESSAGE_NEW(index_definition);

    if (!name_columns(reader, PQgetvalue(result, row, COLUMNS), index)) {
        array_add(reader->lost_indexes, PQgetvalue(result, row, NAME));
        message_free(index);
        return true;
    }
    MESSAGE_APPEND(reader->definition, indexes, index);
    index->oid = (uint32_t)result_integer(result, row, OID);
    index->name = result_copy(result, row, NAME);
    index->is_constraint = result_bool(result, row, IS_CONSTRAINT);
    index->is_unique = result_bool(result, row, IS_UNIQUE);
    index->definition = result_copy(result, row, DEFINITION);
    index->lenient = result_copy(result, row, LENIENT);
    reader->may_have_needs |= result_bool(result, row, MAY_HAVE_NEEDS);
    if (index->lenient[0] == '\0') {
        return true;
    }
    for (size_t i = 0; i < index->n_columns; i++) {
        if (table_formula(reader->table, index->columns[i]) != NULL) {
            message_take_text(&index->obstacle, g_strdup("it is on a column that is mapped"));
        }
    }
    if (reader->database == NULL) {
        return true;
    }
    index->locale_use = (result_bool(result, row, FOLDS_CASE) ? USES_CASING : 0) |
                        (strstr(index->lenient, " COLLATE ") != NULL ? USES_COLLATION : 0);
    const bool found = locale_find_use(reader->database, PQgetvalue(result, row, TREE), &index->locale_use, error);
    reader->locale_use |= index->locale_use;
    return found;
}

static bool take_indexes(Reader *reader, const PGresult *result, GError **error)
{
    bool sound = result != NULL;

    for (int row = 0; sound && row < PQntuples(result); row++) {
        sound = read_index(reader, result, row, error);
    }
    return sound;
}

static bool read_indexes(Reader *reader, GError **error)
{
    g_autoptr(PGresult) result =
        database_query_often(reader->database, INDEX_DEFINITIONS_SQL, PARAMETERS(reader->table->label), error);

    return take_indexes(reader, result, error);
}

static bool read_labels(Reader *reader, const char *oid, Pb__Need *need, GError **error)
{
    g_autoptr(PGresult) result =
        database_query(reader->database, "SELECT enumlabel FROM pg_enum WHERE enumtypid = $1 ORDER BY enumsortorder",
                       PARAMETERS(oid), error);

    for (int row = 0; row < PQntuples(result); row++) {
        MESSAGE_APPEND(need, labels, result_copy(result, row, 0));
    }
    return result != NULL;
}

/* The one row that `sql` has for an object. */
static PGresult *query_object(Reader *reader, const char *sql, const char *oid, GError **error)
{
    g_autoptr(PGresult) result = database_query(reader->database, sql, PARAMETERS(oid), error);

    if (result != NULL && PQntuples(result) == 0) {
        error_set(error, ERROR_RETRY, "a type or collation was dropped while it was read");
        return NULL;
    }
    return g_steal_pointer(&result);
}

static bool read_attributes(Reader *reader, const char *oid, Pb__Need *need, GError **error)
{
    g_autoptr(PGresult) relation = query_object(reader, "SELECT typrelid FROM pg_type WHERE oid = $1", oid, error);

    if (relation == NULL ||
        !read_columns(reader, PQgetvalue(relation, 0, 0), &need->columns, &need->n_columns, error)) {
        return false;
    }
    find_base_types(reader, need->columns, need->n_columns);
    return true;
}

static bool read_derived_type(Reader *reader, const char *oid, Pb__Need *need, GError **error)
{
    enum {
        INNER_TYPE,
        COLLATION,
        MULTIRANGE,
        MULTIRANGE_SCHEMA,
        OPERATOR_CLASS,
        DIFFERENCE,
        CANONICAL,
        ORDERS_BY_DEFAULT
    };
    g_autoptr(PGresult) result = query_object(reader, DERIVED_TYPE_DEFINITIONS_SQL, oid, error);

    if (result == NULL) {
        return false;
    }
    need->inner_type = result_copy(result, 0, INNER_TYPE);
    need->base_type = strip_domains(reader, need->inner_type);
    need->collation = result_copy(result, 0, COLLATION);
    need->multirange = result_copy(result, 0, MULTIRANGE);
    need->multirange_schema = result_copy(result, 0, MULTIRANGE_SCHEMA);
    need->operator_class = result_copy(result, 0, OPERATOR_CLASS);
    need->difference = result_copy(result, 0, DIFFERENCE);
    need->canonical = result_copy(result, 0, CANONICAL);
    need->locale_use = result_bool(result, 0, ORDERS_BY_DEFAULT) ? USES_ORDERING : 0;
    reader->locale_use |= need->locale_use;
    return true;
}

static bool read_collation(Reader *reader, const char *oid, Pb__Need *need, GError **error)
{
    enum {
        PROVIDER,
        LOCALE,
        CTYPE,
        RULES,
        IS_DETERMINISTIC
    };
    g_autoptr(PGresult) result = query_object(reader, COLLATION_DEFINITIONS_SQL, oid, error);

    if (result == NULL) {
        return false;
    }
    need->provider = result_copy(result, 0, PROVIDER);
    need->locale = result_copy(result, 0, LOCALE);
    need->ctype = result_copy(result, 0, CTYPE);
    need->rules = result_copy(result, 0, RULES);
    need->is_deterministic = result_bool(result, 0, IS_DETERMINISTIC);
    return true;
}

static bool read_details(Reader *reader, const char *oid, Pb__Need *need, GError **error)
{
    switch (need->kind) {
    case PB__NEED__KIND__ENUM:
        return read_labels(reader, oid, need, error);
    case PB__NEED__KIND__COMPOSITE:
    case PB__NEED__KIND__ROW_TYPE:
        return read_attributes(reader, oid, need, error);
    case PB__NEED__KIND__DOMAIN:
    case PB__NEED__KIND__RANGE:
    case PB__NEED__KIND__MULTIRANGE:
        return read_derived_type(reader, oid, need, error);
    case PB__NEED__KIND__COLLATION:
        return read_collation(reader, oid, need, error);
    default:
        return true;
    }
}

static bool read_needs(Reader *reader, const char *const *parameters, GError **error)
{
    enum {
        KIND,
        OID,
        SCHEMA,
        NAME,
        LABEL,
        QUALIFIER,
        EXTENSION,
        HOLDS_VALUES
    };
    g_autoptr(PGresult) result = database_query_often(reader->database, NEED_DEFINITIONS_SQL, parameters, error);
    bool sound = result != NULL;

    for (int row = 0; sound && row < PQntuples(result); row++) {
        Pb__Need *need = MESSAGE_NEW(need);
        need->kind =
            protobuf_c_enum_descriptor_get_value_by_name(&pb__need__kind__descriptor, PQgetvalue(result, row, KIND))
                ->value;
        need->schema = result_copy(result, row, SCHEMA);
        need->name = result_copy(result, row, NAME);
        need->label = result_copy(result, row, LABEL);
        need->qualifier = result_copy(result, row, QUALIFIER);
        need->extension = result_copy(result, row, EXTENSION);
        need->holds_values = result_bool(result, row, HOLDS_VALUES);
        sound = read_details(reader, PQgetvalue(result, row, OID), need, error);
        MESSAGE_APPEND(reader->definition, needs, need);
    }
    return sound;
}

static Pb__TableDefinition *read_table(Database *database, const Pb__Table *table, bool with_indexes, GError **error)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    g_autoptr(GString) withheld = array_new();
    g_autoptr(GString) lost_indexes = array_new();
    Reader reader = {.database = database, .definition = definition, .table = table, .lost_indexes = lost_indexes};

    for (size_t i = 0; i < table->n_withheld; i++) {
        array_add(withheld, table->withheld[i]->name);
    }
    if (!read_columns(&reader, table->label, &definition->columns, &definition->n_columns, error) ||
        (with_indexes && !read_indexes(&reader, error)) ||
        (reader.may_have_needs &&
         !read_needs(&reader, PARAMETERS(table->label, "{}", "{}", "{}", "{}", withheld->str, lost_indexes->str),
                     error))) {
        return NULL;
    }
    project_columns(&reader);
    find_base_types(&reader, definition->columns, definition->n_columns);
    if (reader.locale_use != 0) {
        definition->locale = locale_read(database, error);
    }
    return reader.locale_use == 0 || definition->locale != NULL ? g_steal_pointer(&definition) : NULL;
}

static char *regclass_literal(const char *label)
{
    g_autofree char *literal = quoted_literal(label);

    return g_strconcat(literal, "::regclass", NULL);
}

/* Takes over `found`. A default names its sequence as the target has it. */
static void adopt_sequences(Pb__TableDefinition *definition, const Pb__Table *table, Pb__Sequences *found)
{
    for (size_t i = 0; i < found->n_sequences; i++) {
        const Pb__Sequence *sequence = found->sequences[i];
        g_autofree char *label = quoted_table(sequence->schema, sequence->name);
        g_autofree char *from = regclass_literal(sequence->label);
        g_autofree char *to = regclass_literal(label);
        for (size_t k = 0; table->target != NULL && k < definition->n_columns; k++) {
            GString *text = g_string_new(definition->columns[k]->default_value);
            g_string_replace(text, from, to, 0);
            message_take_text(&definition->columns[k]->default_value, g_string_free(text, FALSE));
        }
        MESSAGE_APPEND(definition, sequences, (Pb__Sequence *)message_copy(sequence));
    }
    message_free(found);
}

static bool may_have_sequences(const Pb__TableDefinition *definition)
{
    bool may = false;

    for (size_t i = 0; i < definition->n_columns; i++) {
        may = may || definition->columns[i]->identity[0] != '\0' || definition->columns[i]->default_value[0] != '\0';
    }
    return may;
}

Pb__TableDefinition *definition_read(Database *database, const Pb__Table *table, GError **error)
{
    g_autoptr(Pb__TableDefinition) definition = read_table(database, table, true, error);

    if (definition == NULL || !may_have_sequences(definition)) {
        return g_steal_pointer(&definition);
    }
    Pb__Sequences *found = sequences_find(database, (Pb__Table *const *)&table, 1, NULL, error);
    if (found == NULL) {
        return NULL;
    }
    adopt_sequences(definition, table, found);
    return sequences_read_values(database, definition->sequences, definition->n_sequences, "", error)
               ? g_steal_pointer(&definition)
               : NULL;
}

Pb__TableDefinition *definition_read_own(Database *database, const Pb__Table *table, GError **error)
{
    return read_table(database, table, true, error);
}

Pb__TableDefinition *definition_from(const Pb__Table *table, const DefinitionAnswers *answers)
{
    Pb__TableDefinition *definition = MESSAGE_NEW(table_definition);
    g_autoptr(GString) lost_indexes = array_new();
    Reader reader = {.definition = definition, .table = table, .lost_indexes = lost_indexes};

    take_columns(&reader, table->label, answers->columns, &definition->columns, &definition->n_columns, NULL);
    take_indexes(&reader, answers->indexes, NULL);
    project_columns(&reader);
    find_base_types(&reader, definition->columns, definition->n_columns);
    adopt_sequences(definition, table, sequences_from(answers->sequences, (Pb__Table *const *)&table, 1));
    for (size_t i = 0; i < definition->n_sequences; i++) {
        definition->sequences[i]->is_readable = false;
    }
    return definition;
}

Pb__TableDefinition *definition_read_columns(Database *database, const Pb__Table *table, GError **error)
{
    return read_table(database, table, false, error);
}

static Pb__TableDefinition *read_only_needs(Database *database, const char *const *parameters, GError **error)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    Reader reader = {.database = database, .definition = definition};

    return read_needs(&reader, parameters, error) ? g_steal_pointer(&definition) : NULL;
}

Pb__TableDefinition *definition_read_needs(Database *database, const char *label, GError **error)
{
    return read_only_needs(database, PARAMETERS(label, "{}", "{}", "{}", "{}", "{}", "{}"), error);
}

Pb__TableDefinition *definition_read_types(Database *database, const char *oids, GError **error)
{
    return read_only_needs(database, PARAMETERS("", "{}", "{}", "{}", oids, "{}", "{}"), error);
}

Pb__TableDefinition *definition_read_namesakes(Database *database, const Pb__TableDefinition *wanted, GError **error)
{
    g_autoptr(GString) types = array_new();
    g_autoptr(GString) collations = array_new();
    g_autoptr(GString) extensions = array_new();

    for (size_t i = 0; i < wanted->n_needs; i++) {
        const Pb__Need *need = wanted->needs[i];
        g_autoptr(GString) name = g_string_new(NULL);
        quote_table(name, need->schema, need->name);
        if (need->kind == PB__NEED__KIND__EXTENSION) {
            array_add(extensions, need->name);
        } else if (need->extension[0] == '\0') {
            array_add(need_is_type(need) ? types : collations, name->str);
        }
    }
    return read_only_needs(database, PARAMETERS("", types->str, collations->str, extensions->str, "{}", "{}", "{}"),
                           error);
}

const Pb__Need *definition_find_namesake(const Pb__TableDefinition *definition, const Pb__Need *wanted)
{
    const bool is_extension = wanted->kind == PB__NEED__KIND__EXTENSION;

    for (size_t i = 0; i < definition->n_needs; i++) {
        const Pb__Need *own = definition->needs[i];
        if (strcmp(own->name, wanted->name) == 0 && (is_extension || strcmp(own->schema, wanted->schema) == 0) &&
            (own->kind == wanted->kind || (need_is_type(own) && need_is_type(wanted)))) {
            return own;
        }
    }
    return NULL;
}

void definition_follow_extensions(Pb__TableDefinition *definition, const Pb__TableDefinition *own)
{
    for (size_t i = 0; i < definition->n_needs; i++) {
        const Pb__Need *wanted = definition->needs[i];
        const Pb__Need *namesake =
            wanted->kind == PB__NEED__KIND__EXTENSION ? definition_find_namesake(own, wanted) : NULL;
        if (namesake != NULL) {
            definition_move_extension(definition, wanted, namesake->qualifier);
        }
    }
}
