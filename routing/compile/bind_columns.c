/* Binds columns, and checks their types and collations. */
#include "routing/compile/bind_internal.h"

#include "base/suggest.h"
#include "plan/table.h"

static void refuse_unknown_column(const Binder *binder, const Token *token)
{
    const Pb__Table *table = binder->table;
    g_autofree const char **names = g_new(const char *, table->n_columns);

    if (table_is_unsent_column(table, token->text)) {
        token_error(binder->error, token, "the column %s is generated, and the source does not log it", token->text);
        error_hint(binder->error, UNSENT_HINT);
        return;
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        names[i] = table->columns[i]->name;
    }
    const char *nearest = suggest_nearest(token->text, names, table->n_columns);

    token_error(binder->error, token, "%s has no column %s", table->label, token->text);
    if (nearest != NULL) {
        g_autofree char *spelling = name_spelling(nearest);
        error_hint(binder->error, "did you mean %s?", spelling);
    } else {
        error_hint(binder->error, "write text in single quotes, and a var as spoke.NAME");
    }
}

/* NULL if rules cannot read it. */
static const ValueType *type_of_column(const Binder *binder, const Pb__Column *column)
{
    if (!column->is_enum) {
        return type_built_in(column->base_type_oid);
    }
    for (guint i = 0; i < binder->enums->len; i++) {
        const ValueType *known = binder->enums->pdata[i];
        if (known->oid == column->base_type_oid) {
            return known;
        }
    }
    const ValueType *type = type_enum_new(binder->arena, column->base_type_oid, column->base_type, column->enum_labels,
                                          column->n_enum_labels);
    g_ptr_array_add(binder->enums, (void *)type);
    return type;
}

static ColumnRead column_read_at(const Binder *binder, uint32_t index)
{
    return g_array_index(binder->column_reads, ColumnRead, index);
}

static const Expression *read_column(const Binder *binder, ColumnRead column_read)
{
    Expression *expression = expression_new(binder->arena, EXPRESSION_COLUMN, column_read.type, NULL, 0);

    for (; expression->column_read < binder->column_reads->len; expression->column_read++) {
        const ColumnRead known = column_read_at(binder, expression->column_read);
        if (known.column == column_read.column && known.type == column_read.type) {
            return expression;
        }
    }
    g_array_append_val(binder->column_reads, column_read);
    return expression;
}

const Expression *bind_column(const Binder *binder, const Token *token)
{
    uint32_t index = 0;

    while (index < binder->table->n_columns && strcmp(binder->table->columns[index]->name, token->text) != 0) {
        index++;
    }
    if (index == binder->table->n_columns) {
        refuse_unknown_column(binder, token);
        return NULL;
    }
    const Pb__Column *column = binder->table->columns[index];
    const ValueType *type = type_of_column(binder, column);
    if (type == NULL) {
        token_error(binder->error, token, "columns of type %s are not supported in rules", column->type);
        error_hint(binder->error, "compute a number, text or boolean from it in a stored generated column (from "
                                  "PostgreSQL 18 on), or in a column that a trigger fills");
        return NULL;
    }
    return read_column(binder, (ColumnRead){index, type});
}

const Expression *bind_column_as(const Binder *binder, const Expression *column, const ValueType *type,
                                 const Token *token)
{
    if (column != NULL && type_is(type, CATEGORY_STRING) &&
        (type_is(column->type, CATEGORY_NUMBER) || type_is(column->type, CATEGORY_TIME))) {
        return read_column(binder, (ColumnRead){column_read_at(binder, column->column_read).column, type});
    }
    return bind_convert(binder, column, type, token);
}

/* Whether `name` refers to `qualified`, which is a type's name as the catalog prints it. */
static bool names_type(const TypeName *name, const char *qualified)
{
    g_autoptr(Arena) arena = arena_new();
    const Token *theirs = lexer_split(arena, qualified, NULL);

    if (theirs == NULL || !token_is_name(&theirs[0]) || !token_is(&theirs[1], ".") || !token_is_name(&theirs[2])) {
        return false;
    }
    return strcmp(theirs[2].text, name->token.text) == 0 &&
           (name->schema == NULL || strcmp(theirs[0].text, name->schema) == 0);
}

static bool check_column_collation(const Binder *binder, const Pb__Column *column, const Token *token, bool orders)
{
    if (!column->equal_by_bytes) {
        token_error(binder->error, token, "text cannot be compared exactly under the nondeterministic collation %s",
                    column->collation);
        return false;
    }
    if (orders && !column->ordered_by_bytes) {
        token_error(binder->error, token, "text cannot be ordered exactly under the collation %s", column->collation);
        return error_hint(binder->error, "list the values with IN or = ANY, or give the column COLLATE \"C\"");
    }
    return true;
}

/* A constant of a domain has the domain's collation, which overrides the default collation of a column. */
static bool check_domain_collation(const Binder *binder, const Pb__Column *column, const Token *token)
{
    bool may_order = false;

    for (size_t i = 0; i < binder->table->n_columns; i++) {
        may_order = may_order || binder->table->columns[i]->ordered_by_bytes;
    }
    return check_column_collation(binder, column, token, may_order);
}

bool bind_user_type(const Binder *binder, const TypeName *name, ConstantType *read_as)
{
    const char *found = NULL;

    for (size_t i = 0; i < binder->table->n_columns; i++) {
        const Pb__Column *column = binder->table->columns[i];
        const ValueType *type = type_of_column(binder, column);
        const bool is_enum = column->is_enum && names_type(name, column->base_type);

        if (type == NULL || (!is_enum && !names_type(name, column->type))) {
            continue;
        }
        const char *qualified = is_enum ? column->base_type : column->type;
        if (found != NULL && strcmp(found, qualified) != 0) {
            token_error(binder->error, &name->token, "the type name is ambiguous: it could be %s or %s", found,
                        qualified);
            return error_hint(binder->error, "write the type with its schema");
        }
        if (type_is(type, CATEGORY_STRING) && !check_domain_collation(binder, column, &name->token)) {
            return false;
        }
        found = qualified;
        *read_as = (ConstantType){type, is_enum ? NULL : qualified};
    }
    if (found == NULL) {
        token_error(binder->error, &name->token, "the type %s is not supported in rules", name->token.text);
        return error_hint(binder->error, "an enum or a domain can be named only if a column of the table has it");
    }
    return true;
}

/* A text has the collation of the columns that it is computed from. Adds their number to `*columns`. */
static bool check_sources(const Binder *binder, const Expression *value, const Token *token, bool orders,
                          uint32_t *columns)
{
    if (!type_is(value->type, CATEGORY_STRING)) {
        return true;
    }
    if (value->kind == EXPRESSION_COLUMN) {
        const Pb__Column *column = binder->table->columns[column_read_at(binder, value->column_read).column];
        const bool is_collated = type_is(type_of_column(binder, column), CATEGORY_STRING);

        *columns += is_collated;
        return !is_collated || check_column_collation(binder, column, token, orders);
    }
    for (uint32_t i = 0; i < value->count; i++) {
        if (!check_sources(binder, value->operands[i], token, orders, columns)) {
            return false;
        }
    }
    return true;
}

bool bind_check_collation(const Binder *binder, const Operand *sides, uint32_t count, Order accepted)
{
    const bool orders = order_is_needed(accepted) && type_is(sides[0].typed->type, CATEGORY_STRING);
    uint32_t columns = 0;

    for (uint32_t i = 0; i < count; i++) {
        if (!check_sources(binder, sides[i].typed, &sides[i].node->token, orders, &columns)) {
            return false;
        }
    }
    if (orders && columns == 0) {
        token_error(binder->error, &sides[0].node->token,
                    "text cannot be ordered exactly without a column's collation");
        return false;
    }
    return true;
}
