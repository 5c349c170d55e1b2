#include "postgres/definition/required_objects.h"

#include "postgres/client/quote.h"
#include "postgres/definition/collation_definitions.sql.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/derived_type_definitions.sql.h"
#include "postgres/definition/locale.h"
#include "postgres/definition/money.h"
#include "postgres/definition/required_objects.sql.h"
#include "proto/message.h"

typedef struct {
    Database *database;
    Pb__TableDefinition *definition;
    Requirements *requirements;
} RequiredObjectsReader;

/* The parameters of required_objects.sql: a table's label, and arrays. Each may be NULL. */
typedef struct {
    const char *label;
    const char *types;
    const char *collations;
    const char *extensions;
    const char *type_oids;
    const char *skipped_columns;
    const char *skipped_indexes;
} NeedRoots;

/* The type with its domains replaced by their bases. Those have already been read, because needs come in order. */
static char *strip_domains(const Pb__TableDefinition *definition, const char *type)
{
    for (size_t i = 0; i < definition->n_needs; i++) {
        const Pb__Need *need = definition->needs[i];
        if (need->kind == PB__NEED__KIND__DOMAIN && g_str_has_prefix(type, need->label)) {
            const char *rest = type + strlen(need->label);
            if (*rest == '\0' || *rest == '[') {
                return g_strconcat(need->base_type, rest, NULL);
            }
        }
    }
    return g_strdup(type);
}

void required_objects_find_base_types(const Pb__TableDefinition *definition, Pb__ColumnDefinition **columns,
                                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        columns[i]->base_type = strip_domains(definition, columns[i]->type);
    }
}

static bool read_labels(const RequiredObjectsReader *reader, const char *oid, Pb__Need *need, GError **error)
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
static PGresult *query_object(const RequiredObjectsReader *reader, const char *sql, const char *oid, GError **error)
{
    g_autoptr(PGresult) result = database_query(reader->database, sql, PARAMETERS(oid), error);

    if (result != NULL && PQntuples(result) == 0) {
        error_set(error, ERROR_RETRY, "a type or collation was dropped while it was read");
        return NULL;
    }
    return g_steal_pointer(&result);
}

static bool read_attributes(const RequiredObjectsReader *reader, const char *oid, Pb__Need *need, GError **error)
{
    g_autoptr(PGresult) relation = query_object(reader, "SELECT typrelid FROM pg_type WHERE oid = $1", oid, error);

    if (relation == NULL || !column_definitions_read(reader->database, PQgetvalue(relation, 0, 0), &need->columns,
                                                     &need->n_columns, reader->requirements, error)) {
        return false;
    }
    required_objects_find_base_types(reader->definition, need->columns, need->n_columns);
    return true;
}

static bool read_derived_type(const RequiredObjectsReader *reader, const char *oid, Pb__Need *need, GError **error)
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
    need->base_type = strip_domains(reader->definition, need->inner_type);
    need->collation = result_copy(result, 0, COLLATION);
    need->multirange = result_copy(result, 0, MULTIRANGE);
    need->multirange_schema = result_copy(result, 0, MULTIRANGE_SCHEMA);
    need->operator_class = result_copy(result, 0, OPERATOR_CLASS);
    need->difference = result_copy(result, 0, DIFFERENCE);
    need->canonical = result_copy(result, 0, CANONICAL);
    need->locale_use = result_bool(result, 0, ORDERS_BY_DEFAULT) ? USES_ORDERING : 0;
    reader->requirements->locale_use |= need->locale_use;
    return true;
}

static bool read_collation(const RequiredObjectsReader *reader, const char *oid, Pb__Need *need, GError **error)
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

static bool read_details(const RequiredObjectsReader *reader, const char *oid, Pb__Need *need, GError **error)
{
    switch (need->kind) {
    case PB__NEED__KIND__BASE_TYPE:
        return money_read_need(reader->database, need, error);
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

static const char *or_none(const char *array)
{
    return array != NULL ? array : "{}";
}

static bool read_needs(const RequiredObjectsReader *reader, const NeedRoots *roots, GError **error)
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
    g_autoptr(PGresult) result = database_query_prepared(
        reader->database, REQUIRED_OBJECTS_SQL,
        PARAMETERS(roots->label != NULL ? roots->label : "", or_none(roots->types), or_none(roots->collations),
                   or_none(roots->extensions), or_none(roots->type_oids), or_none(roots->skipped_columns),
                   or_none(roots->skipped_indexes)),
        error);
    bool ok = result != NULL;

    for (int row = 0; ok && row < PQntuples(result); row++) {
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
        ok = read_details(reader, PQgetvalue(result, row, OID), need, error);
        MESSAGE_APPEND(reader->definition, needs, need);
    }
    return ok;
}

bool required_objects_read(Database *database, const char *label, const char *skipped_columns,
                           const char *skipped_indexes, Pb__TableDefinition *definition, Requirements *requirements,
                           GError **error)
{
    g_autoptr(GString) extensions = array_new();

    array_add(extensions, definition->extension);
    const NeedRoots roots = {.label = label,
                             .extensions = extensions->str,
                             .skipped_columns = skipped_columns,
                             .skipped_indexes = skipped_indexes};
    return read_needs(&(RequiredObjectsReader){database, definition, requirements}, &roots, error);
}

static Pb__TableDefinition *read_only_needs(Database *database, const NeedRoots *roots, GError **error)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);

    return read_needs(&(RequiredObjectsReader){database, definition, &(Requirements){0}}, roots, error)
               ? g_steal_pointer(&definition)
               : NULL;
}

Pb__TableDefinition *definition_read_needs(Database *database, const char *label, GError **error)
{
    return read_only_needs(database, &(NeedRoots){.label = label}, error);
}

Pb__TableDefinition *definition_read_types(Database *database, const char *oids, GError **error)
{
    return read_only_needs(database, &(NeedRoots){.type_oids = oids}, error);
}

Pb__TableDefinition *definition_read_same_names(Database *database, const Pb__TableDefinition *wanted, GError **error)
{
    g_autoptr(GString) types = array_new();
    g_autoptr(GString) collations = array_new();
    g_autoptr(GString) extensions = array_new();

    for (size_t i = 0; i < wanted->n_needs; i++) {
        const Pb__Need *need = wanted->needs[i];
        g_autofree char *name = quoted_table(need->schema, need->name);
        if (need->kind == PB__NEED__KIND__EXTENSION) {
            array_add(extensions, need->name);
        } else if (need->extension[0] == '\0') {
            array_add(need_is_type(need) ? types : collations, name);
        }
    }
    return read_only_needs(
        database, &(NeedRoots){.types = types->str, .collations = collations->str, .extensions = extensions->str},
        error);
}
