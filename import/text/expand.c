#include "import/text/expand.h"

#include <string.h>

/* What follows INCLUDE where it is a part of DDL, or the name of a column. */
#define NOT_A_FILE "MAPPED UNMAPPED OTHER ALL OPTYPE OBJTYPE OBJNAME INSTR INSTRCOMMENTS INSTRWORDS = , )"

typedef struct {
    GPtrArray *parameters; /* their names */
    GArray *body;
} PrmMacro;

typedef struct {
    Arena *arena;
    const PrmFiles *files;
    GHashTable *included;
    GPtrArray *open_files; /* their canonical paths */
    GHashTable *macros;    /* by lower-case name */
    char macro_sign;
    unsigned depth;
    size_t token_count;
    GArray *output;
    GError **error;
} Expander;

static bool expand(Expander *expander, const PrmToken *at, PrmPlace caller);

static bool count_tokens(Expander *expander, size_t count, PrmPlace place)
{
    expander->token_count += count;
    return expander->token_count <= EXPAND_MAX_TOKENS ||
           place_error(expander->error, place, "with its macros and included files, the file has over %d words",
                       EXPAND_MAX_TOKENS);
}

static bool is_macro_name(const Expander *expander, const PrmToken *token)
{
    return token->kind == PRM_WORD && token->text[0] == expander->macro_sign;
}

static const PrmToken *skip_line_ends(const PrmToken *at)
{
    while (at->kind == PRM_LINE_END) {
        at++;
    }
    return at;
}

/* Leaves out the line ends at both ends. */
static GArray *copy_tokens(const PrmToken *first, const PrmToken *end)
{
    first = skip_line_ends(first);
    while (end > first && end[-1].kind == PRM_LINE_END) {
        end--;
    }
    return g_array_append_vals(tokens_new(), first, end > first ? (guint)(end - first) : 0);
}

/* END is also a parameter, and a possible name. */
static bool ends_macro(const PrmToken *token)
{
    return prm_is(token, "END") && !prm_is(token - 1, ".") && prm_is(skip_line_ends(token + 1), ";");
}

static bool define_macro(Expander *expander, const PrmToken **next)
{
    const PrmToken *name = *next + 1;
    const PrmToken *at = skip_line_ends(name + 1);
    PrmMacro *macro = ARENA_ARRAY(expander->arena, PrmMacro, 1);

    macro->parameters = arena_list(expander->arena);
    for (; at->kind == PRM_LINE_END || prm_is(at, "PARAMS ( , )") || is_macro_name(expander, at); at++) {
        if (is_macro_name(expander, at)) {
            g_ptr_array_add(macro->parameters, (void *)at->text);
        }
    }
    if (!prm_take(&at, "BEGIN")) {
        place_error(expander->error, name->place, "the macro has no BEGIN after its name and its PARAMS");
        return error_hint(expander->error, "write MACRO #name PARAMS (#a, #b) BEGIN ... END;");
    }
    const PrmToken *first = at;
    while (at->kind != PRM_END && !ends_macro(at)) {
        at++;
    }
    if (at->kind == PRM_END) {
        return place_error(expander->error, name->place, "the macro has no END with a semicolon");
    }
    macro->body = arena_adopt(expander->arena, copy_tokens(first, at), (GDestroyNotify)g_array_unref);
    g_hash_table_insert(expander->macros, arena_text(expander->arena, g_ascii_strdown(name->text, -1)), macro);
    *next = skip_line_ends(at + 1) + 1;
    return count_tokens(expander, macro->body->len, name->place);
}

/* `*next` is after the opening parenthesis. Braces hold an argument that has commas. */
static bool take_arguments(const PrmToken **next, GPtrArray *arguments)
{
    const PrmToken *first = skip_line_ends(*next);
    int depth = 0;

    for (const PrmToken *at = first; at->kind != PRM_END; at++) {
        if (depth == 0 && prm_is(at, ", )")) {
            const PrmToken *last = at - 1;

            while (last > first && last->kind == PRM_LINE_END) {
                last--;
            }
            const bool has_braces = prm_is(first, "{") && prm_is(last, "}");
            if (at > first || arguments->len > 0 || prm_is(at, ",")) {
                g_ptr_array_add(arguments, has_braces ? copy_tokens(first + 1, last) : copy_tokens(first, at));
            }
            first = skip_line_ends(at + 1);
            if (prm_is(at, ")")) {
                *next = at + 1;
                return true;
            }
        } else {
            depth += prm_is(at, "( {") - prm_is(at, ") }");
        }
    }
    return false;
}

static gboolean are_same_name(const void *one, const void *other)
{
    return g_ascii_strcasecmp(one, other) == 0;
}

/* Appends a token of a macro's body, or the argument that it stands for. */
static void append_filled(Expander *expander, GArray *filled, PrmToken token, const PrmMacro *macro,
                          const GPtrArray *arguments)
{
    guint index = 0;

    if (!g_ptr_array_find_with_equal_func(macro->parameters, token.text, are_same_name, &index)) {
        g_array_append_val(filled, token);
        return;
    }
    const GArray *argument = arguments->pdata[index];
    const PrmToken *first = (const PrmToken *)argument->data;
    if (token.kind != PRM_WORD) {
        token.text = prm_take_text(expander->arena, &first);
        if (first->kind == PRM_END) {
            g_array_append_val(filled, token);
            return;
        }
    }
    g_array_append_vals(filled, argument->data, argument->len);
    if (argument->len > 0) {
        g_array_index(filled, PrmToken, filled->len - argument->len).is_spaced = token.is_spaced;
    }
}

static const PrmMacro *find_macro(const Expander *expander, const PrmToken *token)
{
    g_autofree char *name = is_macro_name(expander, token) ? g_ascii_strdown(token->text, -1) : NULL;

    return name != NULL ? g_hash_table_lookup(expander->macros, name) : NULL;
}

/* A word such as #table_old would otherwise become the name of a table. */
static bool check_whole_word(const Expander *expander, const PrmMacro *macro, const PrmToken *token)
{
    const char *sign = token->kind == PRM_WORD ? strchr(token->text, expander->macro_sign) : NULL;

    if (sign == NULL || find_macro(expander, token) != NULL ||
        g_ptr_array_find_with_equal_func(macro->parameters, token->text, are_same_name, NULL)) {
        return true;
    }
    for (guint i = 0; i < macro->parameters->len; i++) {
        if (g_ascii_strncasecmp(sign, macro->parameters->pdata[i], strlen(macro->parameters->pdata[i])) == 0) {
            place_error(expander->error, token->place, "a parameter of the macro is only a part of a word here");
            return error_hint(expander->error, "give the macro another parameter for the whole word");
        }
    }
    return true;
}

static bool call_macro(Expander *expander, const PrmMacro *macro, const PrmToken **next)
{
    const PrmToken *name = (*next)++;
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GArray) filled = tokens_new();

    if (prm_take(next, "(") && !take_arguments(next, arguments)) {
        return place_error(expander->error, name->place, "the call of the macro has no closing parenthesis");
    }
    if (arguments->len != macro->parameters->len) {
        return place_error(expander->error, name->place, "the macro has %u PARAMS, but the call gives %u",
                           macro->parameters->len, arguments->len);
    }
    for (guint i = 0; i < macro->body->len; i++) {
        const PrmToken *token = &g_array_index(macro->body, PrmToken, i);
        const guint before = filled->len;

        append_filled(expander, filled, *token, macro, arguments);
        if (!check_whole_word(expander, macro, token) ||
            !count_tokens(expander, 1 + filled->len - before, name->place)) {
            return false;
        }
    }
    for (guint i = 0; i < filled->len; i++) {
        PrmToken *token = &g_array_index(filled, PrmToken, i);

        token->place = name->place;
        token->is_spaced = i == 0 ? name->is_spaced : token->is_spaced;
    }
    return expand(expander, (const PrmToken *)filled->data, name->place);
}

static bool expand_file(Expander *expander, const char *path, const char *text, PrmPlace caller)
{
    char *canonical = arena_text(expander->arena, g_canonicalize_filename(path, NULL));

    if (texts_have(expander->open_files, canonical)) {
        return place_error(expander->error, caller, "%s includes itself", path);
    }
    if (expander->open_files->len > 0) {
        g_hash_table_add(expander->included, canonical);
    }
    g_autoptr(GArray) tokens = tokens_split(expander->arena, arena_copy(expander->arena, path, strlen(path)), text);
    g_ptr_array_add(expander->open_files, canonical);
    const bool ok = expand(expander, (const PrmToken *)tokens->data, caller);
    g_ptr_array_remove(expander->open_files, canonical);
    return ok;
}

static bool include_file(Expander *expander, const PrmToken **next)
{
    const PrmPlace place = (*next)++->place;
    const char *name = prm_take_text(expander->arena, next);

    if (name[0] == '\0') {
        return place_error(expander->error, place, "expected the name of a file");
    }
    g_autofree char *path = prm_file_find(expander->files, place, name, expander->error);
    g_autofree char *text = path != NULL ? prm_file_text(expander->files, path, expander->error) : NULL;
    return text != NULL && expand_file(expander, path, text, place);
}

static bool expand_next(Expander *expander, const PrmToken **next)
{
    const PrmToken *at = *next;
    const GArray *output = expander->output;
    const PrmToken *last = output->len > 0 ? &g_array_index(output, PrmToken, output->len - 1) : NULL;
    const bool starts_statement = last == NULL || last->kind == PRM_LINE_END || prm_is(last, ";");
    const PrmMacro *macro = find_macro(expander, at);

    if (macro != NULL) {
        return call_macro(expander, macro, next);
    }
    if (starts_statement && prm_is(at, "MACRO") && is_macro_name(expander, at + 1)) {
        return define_macro(expander, next);
    }
    if (starts_statement && prm_is(at, "INCLUDE OBEY") && (!prm_is(at + 1, NOT_A_FILE) || prm_is(at + 2, ". /"))) {
        return include_file(expander, next);
    }
    if (starts_statement && prm_is(at, "MACROCHAR") && at[1].kind == PRM_WORD) {
        expander->macro_sign = at[1].text[0];
        *next += 2;
        return true;
    }
    if (is_macro_name(expander, at) && (starts_statement || prm_is(at + 1, "("))) {
        place_error(expander->error, at->place, "the macro that is called here is not defined");
        return error_hint(expander->error, "define it above this line, or INCLUDE the file that does");
    }
    g_array_append_vals(expander->output, (*next)++, 1);
    return true;
}

static bool expand(Expander *expander, const PrmToken *at, PrmPlace caller)
{
    if (++expander->depth > EXPAND_MAX_DEPTH) {
        place_error(expander->error, caller, "macros and included files are nested over %d deep", EXPAND_MAX_DEPTH);
        return error_hint(expander->error, "check whether a macro calls itself");
    }
    while (at->kind != PRM_END) {
        if (!count_tokens(expander, 1, at->place) || !expand_next(expander, &at)) {
            return false;
        }
    }
    expander->depth--;
    return true;
}

GArray *tokens_expand(Arena *arena, const PrmFiles *files, const char *path, const char *text, GHashTable *included,
                      GError **error)
{
    g_autoptr(GArray) output = tokens_new();
    Expander expander = {arena,         files, included, arena_list(arena), arena_table(arena), '#', .output = output,
                         .error = error};

    return expand_file(&expander, path, text, (PrmPlace){path, 1}) ? g_steal_pointer(&output) : NULL;
}
