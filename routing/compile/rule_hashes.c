/* Targets store these hashes. If the hashed bytes changed, every table of every spoke would be copied again. */
#include "routing/compile/compiled_rule.h"

#include "base/bytes.h"
#include "routing/compile/vars.h"

#include <xxhash.h>

static uint64_t hash_text(uint64_t seed, const char *text)
{
    return XXH64(text, strlen(text), seed);
}

static uint64_t hash_number(uint64_t seed, uint64_t number)
{
    uint8_t bytes[sizeof number];

    put_integer(bytes, number, sizeof number);
    return XXH64(bytes, sizeof bytes, seed);
}

static uint64_t hash_tokens(const Token *tokens)
{
    uint64_t hash = 0;

    for (const Token *token = tokens; token->kind != TOKEN_END; token++) {
        hash = hash_text(hash_number(hash, token->kind), token->text);
    }
    return hash;
}

/* A sum, because the order of a list does not change which rows match. */
static uint64_t hash_values(const Node *var, const Pb__Spoke *spoke)
{
    const size_t count = var_count(var, spoke);
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++) {
        const char *value = var_value(var, spoke, i);
        sum += value != NULL ? hash_text(0, value) : hash_text(1, "");
    }
    return sum;
}

void rule_hashes(const char *rule, const char *otherwise, Pb__Spoke *const *spokes, size_t spoke_count,
                 uint64_t *hashes)
{
    g_autoptr(Arena) arena = arena_new();
    const Syntax *syntax = syntax_parse(arena, rule, NULL);
    const uint64_t words = syntax != NULL ? hash_tokens(syntax->tokens) : hash_text(0, rule);
    uint64_t all = 0;

    for (size_t spoke = 0; spoke < spoke_count; spoke++) {
        hashes[spoke] = words;
        for (guint i = 0; syntax != NULL && i < syntax->vars->len; i++) {
            hashes[spoke] = hash_number(hashes[spoke], hash_values(syntax->vars->pdata[i], spokes[spoke]));
        }
        all += hashes[spoke];
    }
    for (size_t spoke = 0; otherwise[0] != '\0' && spoke < spoke_count; spoke++) {
        if (strcmp(spokes[spoke]->name, otherwise) == 0) {
            hashes[spoke] =
                hash_number(hashes[spoke], all + (syntax != NULL && vars_are_all_missing(syntax, spokes[spoke])));
        }
    }
}
