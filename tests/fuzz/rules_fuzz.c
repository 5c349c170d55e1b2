/* A rule on the first line, which is parsed, compiled and matched. The other lines are the values that it reads, row
 * after row; ~ is NULL. */
#include "proto/record.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/routing/rule_fixture.h"

#define SPOKES                                                                                                   \
    "i=0 j=10 t=n d=2024-02-29 is=[1,2] ts=[n,s]; i=5 j=7 t=s% d=infinity is=[] ts=[~,low]; i=~ j=-1 t=mid d=~ " \
    "is=[2] ts=[n]"

enum {
    SPOKE_COUNT = 3
};

void fuzz_seed(GPtrArray *seeds)
{
    static const char *const samples[] = {
        "zone = ANY(spoke.ts) AND NOT (id % 4 IN (1, 2) OR flag IS NULL)\n5\nn\nt\n-6\n~\nf",
        "n BETWEEN spoke.i AND spoke.j OR small <> ALL(spoke.is)\n6\n2",
        "bucket(uuid, 8) = spoke.i -- note\na0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "town LIKE 'a\\_%' ESCAPE '\\' OR starts_with(zone, spoke.t) OR left(code, 2) = spoke.name\nnorth\na_b\ns0  ",
        "coalesce(price, 1.5e2) % 0.25 >= -0.01::numeric(8,2) AND ratio < weight\n12.50\nNaN\n-1e-07",
        "day >= spoke.d AND stamp < timestamp '2024-01-01 00:00:00'\n2024-03-01\n0044-03-15 12:00:00.5 BC",
        "instant IS DISTINCT FROM CAST('infinity' AS timestamp with time zone)\n2024-01-01 00:00:00+00",
        "level > 'low' AND \"Mixed Case\" = ANY('{a,\"b c\",NULL}') /* x */ AND id = ANY(ARRAY[1, 2])\n1\na\nhigh",
        "zone COLLATE \"C\" < E'\\x41' OR zone = $$it's$$ OR flag IS NOT TRUE\nA\nt",
        "flag IS TRUE OR (n > 1) IS NOT FALSE\n2\nt",
        "ratio < weight OR -weight >= 1.5\n0.25\n-1e-07",
        "weight::real > ratio OR weight::integer = n\n3\n2.5\n3.5",
        "price::bigint = id OR price::float8 < weight\n12\n12.50\nInfinity",
        "id::smallint = small OR flag::text = zone\n70000\n1\ntrue\nt",
        "day::timestamp <= stamp AND stamp::date = day\n2024-02-29\n2024-02-29 23:59:59.999999",
        "bucket(price, 4) = spoke.i\n-12.50",
        "price BETWEEN spoke.i AND spoke.j\n7.000001\nNaN",
        "weight >= spoke.i AND weight < spoke.j\n6.5\n-0",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_ptr_array_add(seeds, g_string_new(samples[i]));
    }
}

static Cursor next_line(Cursor *input)
{
    const uint8_t *end = memchr(input->at, '\n', cursor_left(input));
    const Cursor line = cursor_take(input, end != NULL ? (size_t)(end - input->at) : cursor_left(input));

    cursor_u8(input);
    return line;
}

static void match_row(CompiledRule *routes, Cursor *input)
{
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
    Value row[MAX_COLUMNS];
    size_t count = 0;
    const uint32_t *columns = rule_columns(routes, &count);
    SpokeSet set;

    for (size_t i = 0; i < count; i++) {
        const Cursor line = next_line(input);
        /* A copy, so that a read past its end is caught. */
        char *text = g_memdup2(line.at, cursor_left(&line));
        g_ptr_array_add(copies, text);
        row[columns[i]] = cursor_left(&line) == 1 && *text == '~'
                              ? (Value){.kind = VALUE_NULL}
                              : (Value){text != NULL ? text : "", (uint32_t)cursor_left(&line), VALUE_TEXT};
    }
    if (count == 0) {
        next_line(input);
    }
    const bool matched = rule_match(routes, row, &set);
    for (uint32_t i = 0; matched && i < set.count; i++) {
        g_assert_true(set.spokes[i] < SPOKE_COUNT && (i == 0 || set.spokes[i - 1] < set.spokes[i]));
    }
}

void fuzz_one(Cursor input)
{
    const Cursor line = next_line(&input);
    g_autofree char *rule = g_strndup((const char *)line.at, cursor_left(&line));
    g_autoptr(TestSpokes) spokes = test_spokes_new(SPOKES);
    g_autoptr(GError) error = NULL;
    uint64_t hashes[SPOKE_COUNT];

    rule_hashes(rule, "", spokes->spokes, spokes->count, hashes);
    if (!rule_check(rule, "", spokes->spokes, spokes->count, &error)) {
        g_assert_true(error_is(error, ERROR_CONFIG));
        return;
    }
    g_autoptr(CompiledRule) routes = test_rule_compile(rule, SPOKES, &error);
    g_assert_true((routes == NULL) == (error != NULL));
    while (routes != NULL && cursor_left(&input) > 0) {
        match_row(routes, &input);
    }
}
