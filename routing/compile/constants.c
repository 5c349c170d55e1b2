#include "routing/compile/constants.h"

#include "base/suggest.h"
#include "routing/compile/vars.h"

static uint32_t variant_count(const Constants *constants, bool reads_spoke)
{
    return reads_spoke ? constants->spoke_count : 1;
}

/* Adds the spoke's name to the error. */
static void blame_spoke(const Constants *constants, bool reads_spoke, uint32_t spoke)
{
    if (reads_spoke) {
        error_prefix(constants->error, "spoke %s: ", constants->spokes[spoke]->name);
    }
}

/* A value that is equal for all spokes does not count as reading the spoke. So `id % spoke.shards = spoke.shard` can be
 * looked up. */
static const Expression *constant_new(const Constants *constants, const ValueType *type, const Datum *values,
                                      uint32_t count)
{
    Expression *constant = expression_new(constants->arena, EXPRESSION_CONSTANT, type, NULL, 0);

    constant->constants = values;
    for (uint32_t i = 1; i < count && !constant->reads_spoke; i++) {
        constant->reads_spoke = !datum_same(type->family, &values[0], &values[i]);
    }
    return constant;
}

static const Expression *list_new(const Constants *constants, const ValueType *type, const DatumSet *lists,
                                  bool reads_spoke)
{
    Expression *list = expression_new(constants->arena, EXPRESSION_LIST, type, NULL, 0);

    list->lists = lists;
    list->reads_spoke = reads_spoke;
    return list;
}

static bool check_fixed_time(const char *spelling, GError **error)
{
    static const char *const moving[] = {"now", "today", "tomorrow", "yesterday"};
    g_autofree char *folded = g_ascii_strdown(spelling, -1);

    for (size_t i = 0; i < G_N_ELEMENTS(moving); i++) {
        if (strstr(folded, moving[i]) != NULL) {
            error_set(error, ERROR_CONFIG, "\"%s\" cannot be used in a rule, because its value changes", spelling);
            return error_hint(error, FIXED_TIME_HINT);
        }
    }
    return true;
}

static bool check_label(const ValueType *type, const Datum *label, const char *spelling, GError **error)
{
    if (g_hash_table_contains(type->labels, label)) {
        return true;
    }
    const guint count = g_hash_table_size(type->labels);
    g_autofree const char **labels = g_new(const char *, count + 1);
    for (guint i = 0; i < count; i++) {
        labels[i] = type->first_label[i].text;
    }
    const char *nearest = suggest_nearest(label->text, labels, count);
    error_set(error, ERROR_CONFIG, "the enum has no label \"%s\"", spelling);
    return nearest != NULL && error_hint(error, "did you mean '%s'?", nearest);
}

static bool ask_reader(const Constants *constants, ConstantType read_as, const char *spelling, Datum *datum)
{
    const ValueType *type = read_as.type;
    /* A label is read as text, which needs no privilege on the enum's schema. */
    const char *plain = type_is(type, CATEGORY_ENUM) || type == &TYPE_VARCHAR ? TYPE_TEXT.name : type->name;
    const ConstantReader *reader = constants->reader;

    if (type_is(type, CATEGORY_TIME) && !check_fixed_time(spelling, constants->error)) {
        return false;
    }
    const char *canonical =
        reader->read(reader->context, read_as.sql != NULL ? read_as.sql : plain, spelling, constants->error);
    if (canonical == NULL) {
        return false;
    }
    const size_t length = strlen(canonical);
    *datum = type->parse(type, arena_copy(constants->arena, canonical, length), (uint32_t)length);
    if (datum->state != DATUM_PRESENT) {
        return error_set(constants->error, ERROR_CONFIG, "the source prints it as \"%s\", which rules do not support",
                         canonical);
    }
    return !type_is(type, CATEGORY_ENUM) || check_label(type, datum, spelling, constants->error);
}

static bool read_spelling(const Constants *constants, const Node *leaf, ConstantType read_as, const char *spelling,
                          Datum *datum)
{
    *datum = datum_without_value(DATUM_NULL);
    if (spelling == NULL || ask_reader(constants, read_as, spelling, datum)) {
        return true;
    }
    g_autofree char *place = token_place(&leaf->token);
    return error_prefix(constants->error, "cannot read a value as %s %s: ", read_as.type->name, place);
}

static const Expression *read_var(const Constants *constants, const Node *var, ConstantType read_as)
{
    const bool is_list = var->kind == NODE_LIST_VAR;
    DatumSet *lists = is_list ? ARENA_ARRAY(constants->arena, DatumSet, constants->spoke_count) : NULL;
    Datum *singles = is_list ? NULL : ARENA_ARRAY(constants->arena, Datum, constants->spoke_count);

    for (uint32_t spoke = 0; spoke < constants->spoke_count; spoke++) {
        const size_t count = var_count(var, constants->spokes[spoke]);
        Datum *values = is_list ? ARENA_ARRAY(constants->arena, Datum, count) : &singles[spoke];

        for (size_t i = 0; i < count; i++) {
            if (!read_spelling(constants, var, read_as, var_value(var, constants->spokes[spoke], i), &values[i])) {
                blame_spoke(constants, true, spoke);
                return NULL;
            }
        }
        if (is_list) {
            lists[spoke] = datum_set_make(read_as.type->family, values, count);
        }
    }
    return is_list ? list_new(constants, read_as.type, lists, true)
                   : constant_new(constants, read_as.type, singles, constants->spoke_count);
}

const Expression *constants_read(const Constants *constants, const Node *leaf, ConstantType read_as)
{
    if (leaf->kind == NODE_VAR || leaf->kind == NODE_LIST_VAR) {
        return read_var(constants, leaf, read_as);
    }
    Datum *value = ARENA_ARRAY(constants->arena, Datum, 1);
    const char *spelling = leaf->kind == NODE_NULL ? NULL : leaf->token.text;
    return read_spelling(constants, leaf, read_as, spelling, value) ? constant_new(constants, read_as.type, value, 1)
                                                                    : NULL;
}

/* Integers and booleans mean the same on every server, so the source is not asked. That saves a round trip for each
 * item of a long list. */
const Expression *constants_literal(const Constants *constants, const Node *leaf)
{
    gint64 integer = token_is(&leaf->token, "true");
    const ValueType *type = &TYPE_BOOLEAN;

    if (leaf->kind == NODE_NUMBER) {
        if (!g_ascii_string_to_signed(leaf->token.text, 10, INT64_MIN, INT64_MAX, &integer, NULL)) {
            return constants_read(constants, leaf, (ConstantType){.type = &TYPE_NUMERIC});
        }
        type = integer >= INT32_MIN && integer <= INT32_MAX ? &TYPE_INTEGER : &TYPE_BIGINT;
    }
    Datum *value = ARENA_ARRAY(constants->arena, Datum, 1);
    *value = datum_integer(integer);
    return constant_new(constants, type, value, 1);
}

const Expression *constants_gather(const Constants *constants, const GPtrArray *items, const ValueType *type)
{
    bool reads_spoke = false;

    for (guint i = 0; i < items->len; i++) {
        reads_spoke = reads_spoke || ((const Expression *)items->pdata[i])->reads_spoke;
    }
    const uint32_t count = variant_count(constants, reads_spoke);
    DatumSet *lists = ARENA_ARRAY(constants->arena, DatumSet, count);

    for (uint32_t spoke = 0; spoke < count; spoke++) {
        Datum *values = ARENA_ARRAY(constants->arena, Datum, items->len);

        for (guint i = 0; i < items->len; i++) {
            values[i] = *expression_constant(items->pdata[i], spoke);
        }
        lists[spoke] = datum_set_make(type->family, values, items->len);
    }
    return list_new(constants, type, lists, reads_spoke);
}

static void *refuse_result(const Constants *constants, const Expression *expression, uint32_t spoke, const Token *token)
{
    token_error(constants->error, token, "the result is out of range for %s", expression->type->name);
    blame_spoke(constants, expression->reads_spoke, spoke);
    return NULL;
}

/* The only calls on lists are conversions, which compute no text. */
static const Expression *fold_list(const Constants *constants, const Expression *call, const Token *token)
{
    const uint32_t count = variant_count(constants, call->reads_spoke);
    DatumSet *lists = ARENA_ARRAY(constants->arena, DatumSet, count);

    for (uint32_t spoke = 0; spoke < count; spoke++) {
        const DatumSet list = expression_list(call->operands[0], spoke);
        Datum *values = ARENA_ARRAY(constants->arena, Datum, list.count);

        for (uint32_t i = 0; i < list.count; i++) {
            values[i] = call->call.function->apply(&list.members[i], &call->call);
            if (values[i].state == DATUM_FAILED) {
                return refuse_result(constants, call, spoke, token);
            }
        }
        lists[spoke] = datum_set_make(call->type->family, values, list.count);
        lists[spoke].has_null = list.has_null;
    }
    return list_new(constants, call->type, lists, call->reads_spoke);
}

const Expression *constants_fold(const Constants *constants, const Expression *expression, const Token *token)
{
    if (expression->reads_row) {
        return expression;
    }
    if (expression->kind == EXPRESSION_CALL && expression->operands[0]->kind == EXPRESSION_LIST) {
        return fold_list(constants, expression, token);
    }
    const uint32_t count = variant_count(constants, expression->reads_spoke);
    Datum *values = ARENA_ARRAY(constants->arena, Datum, count);

    for (uint32_t spoke = 0; spoke < count; spoke++) {
        values[spoke] = expression_value(expression, NULL, spoke);
        if (values[spoke].state == DATUM_FAILED) {
            return refuse_result(constants, expression, spoke, token);
        }
        /* The next spoke's result may overwrite this text. */
        if (values[spoke].length > 0) {
            values[spoke].text = arena_copy(constants->arena, values[spoke].text, values[spoke].length);
        }
    }
    return constant_new(constants, expression->type, values, count);
}

bool constants_check(const Constants *constants, const Expression *call, const Node *node)
{
    const Function *function = call->call.function;

    for (uint32_t spoke = 0; function->check_arguments != NULL && spoke < variant_count(constants, call->reads_spoke);
         spoke++) {
        Datum arguments[FUNCTION_MAX_ARGUMENTS] = {0};
        const ArgumentError invalid = expression_constant_arguments(call, spoke, arguments)
                                          ? function->check_arguments(arguments, &call->call)
                                          : (ArgumentError){0};

        if (invalid.message != NULL) {
            token_error(constants->error, &node->operands[invalid.argument]->token, "%s", invalid.message);
            blame_spoke(constants, call->operands[invalid.argument]->reads_spoke, spoke);
            return false;
        }
    }
    return true;
}
