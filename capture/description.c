#include "capture/description.h"

#include <jansson.h>

/* More than any of the queries has. */
enum {
    FIELDS = 32
};

struct Description {
    json_t *root;
    GPtrArray *results;
};

Description *description_parse(const Value *value, GError **error)
{
    g_autofree char *bytes = g_strndup(value->kind == VALUE_TEXT ? value->text : "", value->length);
    gsize length = 0;

    if (value->length > 1) {
        g_base64_decode_inplace(bytes, &length);
    }
    json_t *root = json_loadb(bytes, length, 0, NULL);
    if (root == NULL) {
        error_set(error, ERROR_CORRUPT, "a row of trailhub.schema_changes describes no table");
        return NULL;
    }
    return g_memdup2(&(Description){root, g_ptr_array_new_with_free_func((GDestroyNotify)PQclear)},
                     sizeof(Description));
}

void description_free(Description *description)
{
    g_ptr_array_unref(description->results);
    json_decref(description->root);
    g_free(description);
}

int64_t description_number(const Description *description, const char *key)
{
    return json_integer_value(json_object_get(description->root, key));
}

const char *description_text(const Description *description, const char *key)
{
    return json_string_value(json_object_get(description->root, key));
}

bool description_lists(const Description *description, const char *key, int64_t number)
{
    const json_t *list = json_object_get(description->root, key);
    bool lists = false;

    for (size_t i = 0; !lists && i < json_array_size(list); i++) {
        lists = json_integer_value(json_array_get(list, i)) == number;
    }
    return lists;
}

bool description_has_seen(const Description *description, uint64_t transaction)
{
    const int64_t id = (int64_t)transaction;

    return id == description_number(description, "author") || description_text(description, "schema") == NULL ||
           (id < description_number(description, "horizon") && !description_lists(description, "open", id));
}

const PGresult *description_rows(Description *description, const char *key)
{
    const json_t *rows = json_object_get(description->root, key);
    PGresult *result = PQmakeEmptyPGresult(NULL, PGRES_TUPLES_OK);
    PGresAttDesc fields[FIELDS] = {0};

    PQsetResultAttrs(result, FIELDS, fields);
    for (size_t row = 0; row < json_array_size(rows); row++) {
        for (int field = 0; field < FIELDS; field++) {
            const json_t *value = json_array_get(json_array_get(rows, row), (size_t)field);
            PQsetvalue(result, (int)row, field, (char *)json_string_value(value), (int)json_string_length(value));
        }
    }
    g_ptr_array_add(description->results, result);
    return result;
}
