#include "postgres/client/copy.h"

#include "tests/unit/proto/notation.h"

Test(copy, formats_the_chosen_columns_with_escapes)
{
    g_autoptr(GString) line = g_string_new(NULL);
    Value row[5];

    row_of("a\tb\r\n,~,,\\N,unused", row);
    copy_format_row(line, row, (uint32_t[]){3, 2, 1, 0}, 4);
    assert_text(line->str, "\\\\N\t\t\\N\ta\\tb\\r\\n\n");
}

Test(copy, parses_every_escape_that_the_server_writes)
{
    char line[] = "\\b\\f\\n\\r\\t\\v\\\\\t\\N\t\\\\N\t\n";
    Value row[4];

    cr_assert(copy_parse_row(line, strlen(line), row, 4, NULL));
    assert_text(row_text(row, 4), "\b\f\n\r\t\v\\,~,\\N,");
}

Test(copy, refuses_a_row_that_is_cut_short)
{
    for (size_t length = 0; length < 5; length++) {
        char line[] = "a\tbc\n";
        GError *error = NULL;
        Value row[2];
        cr_assert_not(copy_parse_row(line, length, row, 2, &error));
        assert_error(&error, ERROR_CORRUPT, "2 columns");
    }
}

Test(copy, parses_whatever_it_formats)
{
    static const char alphabet[] = "\\\t\n\r\bNnt.\xc3";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) line = g_string_new(NULL);
        char texts[3][4];
        Value row[3];
        Value parsed[3];
        for (size_t i = 0; i < 3; i++) {
            const int length = g_rand_int_range(random, -1, 5);
            for (int k = 0; k < length; k++) {
                texts[i][k] = alphabet[g_rand_int_range(random, 0, sizeof alphabet - 1)];
            }
            row[i] = length < 0 ? value_of("~") : (Value){texts[i], (uint32_t)length, VALUE_TEXT};
        }
        copy_format_row(line, row, (uint32_t[]){0, 1, 2}, 3);
        cr_assert_eq(strcspn(line->str, "\r\n"), line->len - 1);
        cr_assert(copy_parse_row(line->str, line->len, parsed, 3, NULL));
        assert_text(row_text(parsed, 3), row_text(row, 3));
    }
}
