#include "import/parse/statements.h"

#include "import/parse/switches.h"

#define CHOOSES_TABLES_OR_ROWS                                                                                 \
    "TABLEEXCLUDE MAPEXCLUDE SCHEMAEXCLUDE CATALOGEXCLUDE SOURCECATALOG EXTTRAIL RMTTRAIL REPERROR CUSEREXIT " \
    "COLMATCH "                                                                                                \
    "CHARMAP"

/* Several parameters may share a line. Those that choose rows must not be dropped with the one before them. */
static bool starts_another(const PrmToken *first, const PrmToken *at, KeywordTest *is_parameter)
{
    if (!at->is_spaced || prm_is(at - 1, "PASSWORD ENCRYPTKEY")) {
        return false;
    }
    if (prm_is(at, "MAP TABLE SEQUENCE") && at[1].kind > PRM_LINE_END && prm_is(at + 2, ".")) {
        return true;
    }
    if (prm_is(first, "EXTRACT REPLICAT")) {
        return at > first + 1 && is_parameter(at);
    }
    return !prm_is(first, "ADD ALTER DELETE INFO DDL DDLERROR") &&
           (prm_is_switch(first) || prm_is_switch(at) || prm_is(at, CHOOSES_TABLES_OR_ROWS));
}

/* GoldenGate asks for an & here, but accepts many statements without one. */
static bool continues(const PrmToken *first, const PrmToken *last, const PrmToken *next, int depth)
{
    return depth > 0 || prm_is(last, ", PASSWORD") || prm_is(next, ", (") ||
           (prm_is(first, "DDL DDLERROR DDLSUBST") &&
            prm_is(next, "INCLUDE EXCLUDE MAPPED UNMAPPED OTHER ALL OPTYPE OBJTYPE OBJNAME INSTR"));
}

/* A password may have a semicolon inside. */
static bool is_final_semicolon(const PrmToken *at, KeywordTest *is_parameter)
{
    return prm_is(at, ";") && (at[1].kind <= PRM_LINE_END || at[1].is_spaced || is_parameter(at + 1));
}

static const PrmToken *find_end(const PrmToken *first, KeywordTest *is_parameter)
{
    const PrmToken *at = first + 1;

    if (prm_is(first, "TABLE MAP")) {
        while (at->kind != PRM_END && !prm_is(at, ";")) {
            at++;
        }
        return at;
    }
    for (int depth = 0; at->kind != PRM_END; at++) {
        if (at->kind == PRM_LINE_END) {
            const PrmToken *last = at - 1;

            while (at[1].kind == PRM_LINE_END) {
                at++;
            }
            if (is_parameter(at + 1) || !continues(first, last, at + 1, depth)) {
                break;
            }
        } else if (starts_another(first, at, is_parameter) || is_final_semicolon(at, is_parameter)) {
            break;
        }
        depth += prm_is(at, "(") - prm_is(at, ")");
    }
    return at;
}

GArray *statement_take(const PrmToken **at, KeywordTest *is_parameter, GError **error)
{
    g_autoptr(GArray) tokens = tokens_new();

    while ((*at)->kind == PRM_LINE_END || prm_is(*at, "; ,")) {
        ++*at;
    }
    const PrmToken *first = *at;
    if (first->kind == PRM_END) {
        return g_steal_pointer(&tokens);
    }
    const PrmToken *end = find_end(first, is_parameter);
    const PrmToken *broken = NULL;
    for (; *at < end; ++*at) {
        broken = broken == NULL && (*at)->kind == PRM_BROKEN ? *at : broken;
        if ((*at)->kind != PRM_LINE_END) {
            g_array_append_vals(tokens, *at, 1);
        }
    }
    if (prm_is(first, "TABLE MAP") && end->kind == PRM_END) {
        prm_expected(broken != NULL ? broken : first, "a semicolon at the end of this statement", error);
        return NULL;
    }
    const PrmToken closing = {PRM_END, true, "", g_array_index(tokens, PrmToken, tokens->len - 1).place};
    g_array_append_val(tokens, closing);
    return g_steal_pointer(&tokens);
}
