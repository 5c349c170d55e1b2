#include "postgres/compat/user_type_check.h"

#include "postgres/client/quote.h"
#include "postgres/compat/type_fit.h"
#include "postgres/definition/definition_sql.h"
#include "postgres/definition/money.h"

static bool refuse(const Pb__Need *own, const char *why, GError **error)
{
    return error_set(error, ERROR_PROBLEM, "the type %s on the target may not hold the source's values exactly: %s",
                     own->label, why);
}

static bool refuse_with_replacement(const Pb__Need *wanted, const Pb__Need *own, const char *why, GError **error)
{
    g_autofree char *sql = type_replacement_sql(wanted, own);

    refuse(own, why, error);
    error_hint(error, "on the target: %s", sql);
    return error_hint(error,
                      "if a replicated table there uses the old type, drop that table first, or convert its column");
}

static bool check_labels(const Pb__Need *wanted, const Pb__Need *own, GError **error)
{
    g_autoptr(GPtrArray) statements = enum_add_label_statements(wanted, own);

    if (statements->len == 0) {
        return true;
    }
    g_autofree char *sql = g_strjoinv("; ", (char **)statements->pdata);
    refuse(own, "it lacks labels", error);
    return error_hint(error, "on the target: %s", sql);
}

static bool refuse_missing_attributes(const Pb__Need *wanted, const Pb__Need *own, GError **error)
{
    g_autoptr(GString) sql = definition_begin_alter(own);

    for (size_t i = own->n_columns; i < wanted->n_columns; i++) {
        g_string_append_printf(sql, "%s ADD %s ", i > own->n_columns ? "," : "",
                               own->kind == PB__NEED__KIND__ROW_TYPE ? "COLUMN" : "ATTRIBUTE");
        quote_identifier(sql, wanted->columns[i]->name);
        g_string_append_printf(sql, " %s", wanted->columns[i]->type);
    }
    refuse(own, "it lacks attributes", error);
    return error_hint(error, "on the target: %s", sql->str);
}

/* The text of a composite value has its attributes by position. */
static bool check_attributes(const Pb__Need *wanted, const Pb__Need *own, GError **error)
{
    for (size_t i = 0; i < own->n_columns; i++) {
        const Pb__ColumnDefinition *has = own->columns[i];
        const Pb__ColumnDefinition *wants = i < wanted->n_columns ? wanted->columns[i] : NULL;
        if (wants == NULL || strcmp(wants->name, has->name) != 0 || !type_holds(wants->base_type, has->base_type)) {
            g_autofree char *why =
                g_strdup_printf("its attribute %zu is %s %s, where the source has %s %s", i + 1, has->name, has->type,
                                wants != NULL ? wants->name : "no", wants != NULL ? wants->type : "attribute");
            return refuse_with_replacement(wanted, own, why, error);
        }
    }
    return own->n_columns == wanted->n_columns || refuse_missing_attributes(wanted, own, error);
}

/* The subtype's order decides which bounds are valid, and how a multirange's members merge. If the target lacks the
 * source's default locale, the collation that the operator has chosen is trusted. */
static bool ranges_match(const Pb__Need *wanted, const Pb__Need *own, uint32_t foreign_locale)
{
    const bool orders_alike = (wanted->locale_use & foreign_locale) != 0
                                  ? own->locale_use == 0
                                  : strcmp(wanted->collation, own->collation) == 0;

    return orders_alike && strcmp(wanted->base_type, own->base_type) == 0 &&
           strcmp(wanted->operator_class, own->operator_class) == 0 &&
           (own->canonical[0] == '\0' || strcmp(wanted->canonical, own->canonical) == 0);
}

static const char *underlying(const Pb__Need *need)
{
    return need->kind == PB__NEED__KIND__DOMAIN ? need->base_type : need->label;
}

bool user_type_check_fit(const Pb__Need *wanted, const Pb__Need *own, uint32_t foreign_locale, GError **error)
{
    if (wanted->kind == PB__NEED__KIND__DOMAIN || own->kind == PB__NEED__KIND__DOMAIN) {
        g_autofree char *why = g_strdup_printf("it holds %s, and the source's %s", underlying(own), underlying(wanted));
        return type_holds(underlying(wanted), underlying(own)) || refuse_with_replacement(wanted, own, why, error);
    }
    if (type_has_attributes(wanted) && type_has_attributes(own)) {
        return check_attributes(wanted, own, error);
    }
    if (wanted->kind != own->kind) {
        return refuse_with_replacement(wanted, own, "it is another kind of type", error);
    }
    switch (wanted->kind) {
    case PB__NEED__KIND__BASE_TYPE:
        return money_check_need(wanted, own, error);
    case PB__NEED__KIND__ENUM:
        return check_labels(wanted, own, error);
    case PB__NEED__KIND__RANGE:
    case PB__NEED__KIND__MULTIRANGE:
        return ranges_match(wanted, own, foreign_locale) ||
               refuse_with_replacement(wanted, own, "its subtype or the subtype's sort order differs", error);
    default:
        return true;
    }
}

bool user_type_check_creatable(const Pb__Need *wanted, uint32_t foreign_locale, GError **error)
{
    if (wanted->kind == PB__NEED__KIND__BASE_TYPE) {
        error_set(error, ERROR_PROBLEM, "the target lacks %s, a base type that belongs to no extension", wanted->label);
        return error_hint(error,
                          "create it and its functions on the target, or create the table there with text in its "
                          "place; trailhub copies no functions");
    }
    if ((wanted->locale_use & foreign_locale) != 0) {
        g_autofree char *sql = definition_need_sql(wanted);
        error_set(error, ERROR_PROBLEM, "the range %s is ordered by the database's locale, and the target has another",
                  wanted->label);
        return error_hint(error, "add a COLLATION that orders as the source does to this, and run it on the target: %s",
                          sql != NULL ? sql : "");
    }
    return true;
}
