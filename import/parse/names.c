#include "import/parse/names.h"

#include "config/identifier.h"
#include "config/oracle_name.h"
#include "routing/parse/lexer.h"

#include <string.h>

const char *prm_column_take(Arena *arena, const PrmToken **at)
{
    const PrmToken *token = *at;

    if ((token->kind != PRM_WORD && token->kind != PRM_QUOTED) || token->text[0] == '\0') {
        return NULL;
    }
    g_autofree char *in_oracle = token->kind == PRM_WORD ? g_utf8_strup(token->text, -1) : g_strdup(token->text);
    ++*at;
    return arena_text(arena, oracle_name_fold(in_oracle, strlen(in_oracle)));
}

const char *prm_part_take(Arena *arena, const PrmToken **at)
{
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();

    while (pieces->len == 0 || !(*at)->is_spaced) {
        const char *piece = prm_is(*at, "* ?") ? (*at)++->text : prm_column_take(arena, at);

        if (piece == NULL) {
            break;
        }
        g_ptr_array_add(pieces, (void *)piece);
    }
    return pieces->len > 0 ? arena_join(arena, pieces, "") : NULL;
}

bool prm_name_take(Arena *arena, const PrmToken **at, const char *catalog, PrmName *name, GError **error)
{
    const char *parts[] = {NULL, NULL, NULL};

    do {
        if (parts[0] != NULL) {
            return place_error(error, (*at)->place, "a name has at most three parts");
        }
        parts[0] = parts[1];
        parts[1] = parts[2];
        parts[2] = prm_part_take(arena, at);
        if (parts[2] == NULL) {
            return prm_expected(*at, "a name such as SCHEMA.TABLE", error);
        }
    } while (prm_take(at, "."));
    *name = (PrmName){parts[0] != NULL ? parts[0] : catalog, parts[1] != NULL ? parts[1] : "*", parts[2]};
    return true;
}

bool prm_part_is_exact(const char *part)
{
    return strpbrk(part, "*?") == NULL;
}

bool prm_name_is_exact(const PrmName *name)
{
    return prm_part_is_exact(name->schema) && prm_part_is_exact(name->table);
}

bool prm_part_matches(const char *pattern, const char *part)
{
    return prm_part_is_exact(pattern) ? g_str_equal(pattern, part) : g_pattern_match_simple(pattern, part);
}

bool prm_name_matches(const PrmName *pattern, const PrmName *name)
{
    return prm_part_matches(pattern->schema, name->schema) && prm_part_matches(pattern->table, name->table) &&
           (g_str_equal(name->catalog, "*") || prm_part_matches(pattern->catalog, name->catalog));
}

static bool parts_may_overlap(const char *one, const char *other)
{
    return prm_part_is_exact(one) ? prm_part_matches(other, one)
                                  : !prm_part_is_exact(other) || prm_part_matches(one, other);
}

bool prm_names_may_overlap(const PrmName *one, const PrmName *other)
{
    return parts_may_overlap(one->table, other->table) && parts_may_overlap(one->schema, other->schema);
}

static const char *rename_part(Arena *arena, const char *part, const char *target)
{
    const char *star = strchr(target, '*');

    return star == NULL ? target : arena_format(arena, "%.*s%s%s", (int)(star - target), target, part, star + 1);
}

PrmName prm_name_rename(Arena *arena, const PrmName *name, const PrmName *target)
{
    return (PrmName){prm_part_is_exact(target->catalog) ? target->catalog : name->catalog,
                     rename_part(arena, name->schema, target->schema), rename_part(arena, name->table, target->table)};
}

bool prm_name_check(const PrmName *name, GError **error)
{
    if (!prm_part_is_exact(name->schema)) {
        error_set(error, ERROR_PROBLEM, "the files do not name its schema");
        return error_hint(error, "write a statement for each schema, or also name the Extract's file");
    }
    if (!prm_part_is_exact(name->table) && !g_str_equal(name->table, "*")) {
        error_set(error, ERROR_PROBLEM, "trailhub's wildcards stand for a whole schema, not for a part of a name");
        return error_hint(error, "list these tables by name in your copy of the file");
    }
    return (strlen(name->schema) <= IDENTIFIER_MAX_BYTES && strlen(name->table) <= IDENTIFIER_MAX_BYTES) ||
           error_set(error, ERROR_PROBLEM, "a name is longer than PostgreSQL's %d bytes", IDENTIFIER_MAX_BYTES);
}

const char *prm_column_spelling(Arena *arena, const char *column)
{
    return arena_text(arena, name_spelling(column));
}

static const char *part_spelling(Arena *arena, const char *part)
{
    return prm_part_is_exact(part) ? prm_column_spelling(arena, part) : part;
}

const char *prm_name_spelling(Arena *arena, const PrmName *name)
{
    return arena_format(arena, "%s.%s", part_spelling(arena, name->schema), part_spelling(arena, name->table));
}
