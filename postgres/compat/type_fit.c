#include "postgres/compat/type_fit.h"

#include <glib.h>
#include <stdint.h>

enum {
    MAX_SECOND_DIGITS = 6
};

/* A type's name and its modifier. */
typedef struct {
    char *name;
    int64_t size; /* a length or a precision; -1 if there is no modifier */
    int64_t scale;
} ParsedType;

static void parsed_type_clear(ParsedType *type)
{
    g_free(type->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ParsedType, parsed_type_clear)

/* Only the modifier of a built-in type is understood. Those are the types without a schema. */
static ParsedType parse_type(const char *type)
{
    const char *open = !type_is_user_defined(type) ? strchr(type, '(') : NULL;
    const char *close = open != NULL ? strchr(open, ')') : NULL;
    char *rest = NULL;

    if (close == NULL) {
        return (ParsedType){g_strdup(type), -1, 0};
    }
    const int64_t size = g_ascii_strtoll(open + 1, &rest, 10);
    return (ParsedType){g_strdup_printf("%.*s%s", (int)(open - type), type, close + 1), size,
                        *rest == ',' ? g_ascii_strtoll(rest + 1, NULL, 10) : 0};
}

static bool is(const ParsedType *type, const char *name)
{
    return strcmp(type->name, name) == 0;
}

static bool is_string(const ParsedType *type)
{
    return is(type, "text") || is(type, "character varying");
}

/* The digits of an integer type's largest value; 0 for other types. */
static int64_t integer_digits(const ParsedType *type)
{
    return is(type, "smallint") ? 5 : is(type, "integer") ? 10 : is(type, "bigint") ? 19 : 0;
}

static TypeFit string_fit(const ParsedType *from, const ParsedType *to)
{
    const bool is_bounded = from->size >= 0 && (is_string(from) || is(from, "character"));

    return to->size < 0 || (is_bounded && from->size <= to->size) ? TYPE_HOLDS : TYPE_NARROWER;
}

static TypeFit numeric_fit(const ParsedType *from, const ParsedType *to)
{
    const int64_t digits = is(from, "numeric") ? from->size : integer_digits(from);

    if (digits != 0 && to->size < 0) {
        return TYPE_HOLDS;
    }
    if (digits <= 0 || to->scale < from->scale) {
        return TYPE_UNFIT;
    }
    return to->size - to->scale < digits - from->scale ? TYPE_NARROWER
           : to->scale > from->scale                   ? TYPE_PADS
                                                       : TYPE_HOLDS;
}

/* For one type with two different modifiers. */
static bool modifier_holds(const ParsedType *from, const ParsedType *to)
{
    /* These two pad a value to their length. */
    if (is(to, "character") || is(to, "bit")) {
        return from->size == to->size;
    }
    if (from->size < 0 && (g_str_has_prefix(to->name, "time") || g_str_has_prefix(to->name, "interval"))) {
        return to->size < 0 || to->size >= MAX_SECOND_DIGITS;
    }
    return to->size < 0 || (from->size >= 0 && to->size >= from->size);
}

/* Whether `target` is the same type without a modifier, for the types that have another name then. */
static bool is_unmodified(const ParsedType *from, const char *target)
{
    return (is(from, "character") && strcmp(target, "bpchar") == 0) ||
           (is(from, "bit") && strcmp(target, "\"bit\"") == 0) ||
           (g_str_has_prefix(from->name, "interval ") && !g_str_has_suffix(from->name, "[]") &&
            strcmp(target, "interval") == 0);
}

static TypeFit element_fit(const char *source, const char *target)
{
    g_auto(ParsedType) from = parse_type(source);
    g_auto(ParsedType) to = parse_type(target);

    if (strcmp(source, target) == 0 || is_unmodified(&from, target) ||
        (is(&from, "real") && is(&to, "double precision"))) {
        return TYPE_HOLDS;
    }
    if (is_string(&to)) {
        return string_fit(&from, &to);
    }
    if (is(&to, "numeric")) {
        return numeric_fit(&from, &to);
    }
    if (integer_digits(&from) > 0 && integer_digits(&to) > 0) {
        return integer_digits(&from) <= integer_digits(&to) ? TYPE_HOLDS : TYPE_NARROWER;
    }
    return is(&from, to.name) && modifier_holds(&from, &to) ? TYPE_HOLDS : TYPE_UNFIT;
}

TypeFit type_fit(const char *source, const char *target)
{
    g_autofree char *from = g_strdup(source);
    g_autofree char *to = g_strdup(target);
    bool is_array = false;

    /* An array of boxes has a delimiter of its own. */
    while (g_str_has_suffix(from, "[]") && g_str_has_suffix(to, "[]") && strcmp(from, "box[]") != 0) {
        from[strlen(from) - 2] = '\0';
        to[strlen(to) - 2] = '\0';
        is_array = true;
    }
    const TypeFit fit = element_fit(from, to);
    /* The spoke does not check an array's elements for spaces that would be dropped. */
    return is_array && fit == TYPE_NARROWER ? TYPE_UNFIT : fit;
}

bool types_compute_alike(const char *source, const char *target)
{
    g_auto(ParsedType) from = parse_type(source);
    g_auto(ParsedType) to = parse_type(target);

    return (integer_digits(&from) > 0 && integer_digits(&to) > 0) || (is_string(&from) && is_string(&to)) ||
           (is(&from, to.name) && (to.size < 0 || from.scale == to.scale));
}

bool types_store_alike(const char *source, const char *target)
{
    g_auto(ParsedType) from = parse_type(source);
    g_auto(ParsedType) to = parse_type(target);

    if (strcmp(source, target) == 0 || (integer_digits(&from) > 0 && integer_digits(&to) > 0)) {
        return true;
    }
    return is_string(&from)
               ? is_string(&to) && type_holds(source, target)
               : is(&from, "numeric") && is(&to, "numeric") && from.size >= 0 && to.size >= 0 && from.scale == to.scale;
}
