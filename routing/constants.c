#include "routing/constants.h"

#include "routing/vars.h"

static uint32_t variant_count(const Constants *constants, bool reads_spoke)
{
    return reads_spoke ? constants->spoke_count : 1;
}

/* Says whose values are at fault in an error that is set. */
static void blame_spoke(const Constants *constants, bool reads_spoke, uint32_t spoke)
{
    if (reads_spoke) {
        error_prefix(constants->error, "spoke %s: ", constants->spokes[spoke]->name);
    }
}

/* A value that all spokes share is not theirs, which lets `id % spoke.shards = spoke.shard` be looked up. */
static const Expression *constant_new(const Constants *constants, const ValueType *type, const Datum *values,
                                      uint32_t count)
{
    Expression *constant = expression_new(constants->pool, EXPRESSION_CONSTANT, type, NULL, 0);

    constant->constants = values;
    for (uint32_t i = 1; i < count && !constant->reads_spoke; i++) {
        constant->reads_spoke = !datum_same(type->family, &values[0], &values[i]);
    }
    return constant;
}

static const Expression *list_new(const Constants *constants, const ValueType *type, const DatumSet *lists,
                                  bool reads_spoke)
{
    Expression *list = expression_new(constants->pool, EXPRESSION_LIST, type, NULL, 0);

    list->lists = lists;
    list->reads_spoke = reads_spoke;
    return list;
}

static bool read_spelling(const Constants *constants, const Node *leaf, const ValueType *type, const char *spelling,
                          Datum *datum)
{
    if (spelling == NULL) {
        *datum = datum_without_value(DATUM_NULL);
        return true;
    }
    const char *canonical = constants->reader->read(constants->reader->context, type->name, spelling, constants->error);
    if (canonical != NULL) {
        const size_t length = strlen(canonical);

        *datum = type->parse(type, pool_copy(constants->pool, canonical, length), (uint32_t)length);
        if (datum->state == DATUM_PRESENT) {
            return true;
        }
        error_set(constants->error, ERROR_CONFIG, "the source prints it as \"%s\"", canonical);
    }
    g_autofree char *place = token_place(&leaf->token);
    return error_prefix(constants->error, "cannot read a value as %s %s: ", type->name, place);
}

/* Fills `values` with all that one spoke has for a var. */
static bool read_values(const Constants *constants, const Node *var, const ValueType *type, uint32_t spoke,
                        Datum *values)
{
    const size_t count = var_count(var, constants->spokes[spoke]);

    for (size_t i = 0; i < count; i++) {
        if (!read_spelling(constants, var, type, var_value(var, constants->spokes[spoke], i), &values[i])) {
            blame_spoke(constants, true, spoke);
            return false;
        }
    }
    return true;
}

static const Expression *read_var(const Constants *constants, const Node *var, const ValueType *type)
{
    Datum *values = POOL_ARRAY(constants->pool, Datum, constants->spoke_count);

    for (uint32_t spoke = 0; spoke < constants->spoke_count; spoke++) {
        if (!read_values(constants, var, type, spoke, &values[spoke])) {
            return NULL;
        }
    }
    return constant_new(constants, type, values, constants->spoke_count);
}

static const Expression *read_list_var(const Constants *constants, const Node *var, const ValueType *type)
{
    DatumSet *lists = POOL_ARRAY(constants->pool, DatumSet, constants->spoke_count);

    for (uint32_t spoke = 0; spoke < constants->spoke_count; spoke++) {
        const size_t count = var_count(var, constants->spokes[spoke]);
        Datum *values = POOL_ARRAY(constants->pool, Datum, count);

        if (!read_values(constants, var, type, spoke, values)) {
            return NULL;
        }
        lists[spoke] = datum_set_make(type->family, values, count);
    }
    return list_new(constants, type, lists, true);
}

/* Bare digits and keywords mean the same on every server, which spares a long list its round trips. */
static bool read_literal(const Constants *constants, const Node *leaf, const ValueType *type, Datum *datum)
{
    gint64 integer = token_is(&leaf->token, "true");

    if (leaf->kind != NODE_NUMBER && leaf->kind != NODE_BOOLEAN) {
        return read_spelling(constants, leaf, type, leaf->kind == NODE_NULL ? NULL : leaf->token.text, datum);
    }
    if (leaf->kind == NODE_NUMBER &&
        !g_ascii_string_to_signed(leaf->token.text, 10, INT64_MIN, INT64_MAX, &integer, NULL)) {
        token_error(constants->error, &leaf->token, "numbers that are not a bigint are not supported in rules yet");
        return false;
    }
    *datum = datum_integer(integer);
    return true;
}

const Expression *constants_read(const Constants *constants, const Node *leaf, const ValueType *type)
{
    if (leaf->kind == NODE_VAR) {
        return read_var(constants, leaf, type);
    }
    if (leaf->kind == NODE_LIST_VAR) {
        return read_list_var(constants, leaf, type);
    }
    Datum *value = POOL_ARRAY(constants->pool, Datum, 1);
    return read_literal(constants, leaf, type, value) ? constant_new(constants, type, value, 1) : NULL;
}

const Expression *constants_gather(const Constants *constants, const GPtrArray *items, const ValueType *type)
{
    bool reads_spoke = false;

    for (guint i = 0; i < items->len; i++) {
        reads_spoke = reads_spoke || ((const Expression *)items->pdata[i])->reads_spoke;
    }
    const uint32_t count = variant_count(constants, reads_spoke);
    DatumSet *lists = POOL_ARRAY(constants->pool, DatumSet, count);

    for (uint32_t spoke = 0; spoke < count; spoke++) {
        Datum *values = POOL_ARRAY(constants->pool, Datum, items->len);

        for (guint i = 0; i < items->len; i++) {
            values[i] = *expression_constant(items->pdata[i], spoke);
        }
        lists[spoke] = datum_set_make(type->family, values, items->len);
    }
    return list_new(constants, type, lists, reads_spoke);
}

const Expression *constants_fold(const Constants *constants, const Expression *expression, const Token *token)
{
    if (expression->reads_row) {
        return expression;
    }
    const uint32_t count = variant_count(constants, expression->reads_spoke);
    Datum *values = POOL_ARRAY(constants->pool, Datum, count);

    for (uint32_t spoke = 0; spoke < count; spoke++) {
        values[spoke] = expression_value(expression, NULL, spoke);
        if (values[spoke].state == DATUM_FAILED) {
            token_error(constants->error, token, "the result is out of range for %s", expression->type->name);
            blame_spoke(constants, expression->reads_spoke, spoke);
            return NULL;
        }
    }
    return constant_new(constants, expression->type, values, count);
}

bool constants_check(const Constants *constants, const Parameter *parameter, const Expression *argument,
                     const Token *token)
{
    if (parameter->objection == NULL || argument->kind != EXPRESSION_CONSTANT) {
        return true;
    }
    for (uint32_t spoke = 0; spoke < variant_count(constants, argument->reads_spoke); spoke++) {
        const Datum *value = expression_constant(argument, spoke);
        const char *objection = value->state == DATUM_PRESENT ? parameter->objection(*value) : NULL;

        if (objection != NULL) {
            token_error(constants->error, token, "%s", objection);
            blame_spoke(constants, argument->reads_spoke, spoke);
            return false;
        }
    }
    return true;
}
