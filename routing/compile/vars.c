#include "routing/compile/vars.h"

#include "base/suggest.h"

/* Every spoke has this var, even if the configuration does not set it. */
#define OWN_NAME "name"

/* A var is a key of the configuration, not a name in SQL. So the exact spelling is preferred to the lower-case one. */
static const Pb__Var *find(const Node *node, const Pb__Spoke *spoke)
{
    const Pb__Var *folded = NULL;

    for (size_t i = 0; i < spoke->n_vars; i++) {
        if (strcmp(spoke->vars[i]->name, node->var_spelling) == 0) {
            return spoke->vars[i];
        }
        if (strcmp(spoke->vars[i]->name, node->token.text) == 0) {
            folded = spoke->vars[i];
        }
    }
    return folded;
}

size_t var_count(const Node *node, const Pb__Spoke *spoke)
{
    const Pb__Var *var = find(node, spoke);

    return var != NULL ? var->n_values : strcmp(node->token.text, OWN_NAME) == 0;
}

const char *var_value(const Node *node, const Pb__Spoke *spoke, size_t index)
{
    const Pb__Var *var = find(node, spoke);

    if (var == NULL) {
        return spoke->name;
    }
    return var->values[index]->is_null ? NULL : var->values[index]->text;
}

bool vars_are_all_missing(const Syntax *syntax, const Pb__Spoke *spoke)
{
    bool lacks_one = false;

    for (guint i = 0; i < syntax->vars->len; i++) {
        const Node *node = syntax->vars->pdata[i];
        if (find(node, spoke) != NULL) {
            return false;
        }
        lacks_one = lacks_one || var_count(node, spoke) == 0;
    }
    return lacks_one;
}

static bool refuse_missing(const Node *node, const Pb__Spoke *spoke, GError **error)
{
    g_autofree const char **names = g_new(const char *, spoke->n_vars + 1);

    for (size_t i = 0; i < spoke->n_vars; i++) {
        names[i] = spoke->vars[i]->name;
    }
    names[spoke->n_vars] = OWN_NAME;
    const char *nearest = suggest_nearest(node->var_spelling, names, spoke->n_vars + 1);

    token_error(error, &node->token, "spoke %s has no var %s", spoke->name, node->var_spelling);
    if (nearest == NULL) {
        return error_hint(error, "add %s to the vars of every spoke", node->var_spelling);
    }
    g_autofree char *spelling = name_spelling(nearest);
    return error_hint(error, "did you mean spoke.%s?", spelling);
}

static bool check_var(const Node *node, const Pb__Spoke *spoke, GError **error)
{
    const Pb__Var *var = find(node, spoke);
    const bool is_list = var != NULL && var->is_list;

    if (!is_list && var_count(node, spoke) != 1) {
        return refuse_missing(node, spoke, error);
    }
    if (is_list && node->kind == NODE_VAR) {
        token_error(error, &node->token, "spoke %s has a list where the rule needs a single value", spoke->name);
        return error_hint(error, "match the members of a list with = ANY(%s)", node->token.spelling);
    }
    if (!is_list && node->kind == NODE_LIST_VAR) {
        token_error(error, &node->token, "spoke %s has a single value where the rule needs a list", spoke->name);
        return error_hint(error, "put the value in [brackets], or compare with = %s", node->token.spelling);
    }
    return true;
}

bool vars_check(const Syntax *syntax, Pb__Spoke *const *spokes, size_t spoke_count, GError **error)
{
    for (guint i = 0; i < syntax->vars->len; i++) {
        for (size_t spoke = 0; spoke < spoke_count; spoke++) {
            if (!check_var(syntax->vars->pdata[i], spokes[spoke], error)) {
                return false;
            }
        }
    }
    return true;
}
