#include "base/encoding.h"

#include <criterion/criterion.h>

Test(encoding, each_server_encoding_converts_both_ways)
{
    static const char *const samples[][3] = {
        {"LATIN1", "\xe9", "é"},      {"LATIN2", "\xb3", "ł"},      {"LATIN3", "\xb1", "ħ"},
        {"LATIN4", "\xe0", "ā"},      {"LATIN5", "\xf0", "ğ"},      {"LATIN6", "\xbf", "ŋ"},
        {"LATIN7", "\xe0", "ą"},      {"LATIN8", "\xf0", "ŵ"},      {"LATIN9", "\xa4", "€"},
        {"LATIN10", "\xba", "ș"},     {"ISO_8859_5", "\xd6", "ж"},  {"ISO_8859_7", "\xe1", "α"},
        {"KOI8R", "\xd6", "ж"},       {"KOI8U", "\xa4", "є"},       {"WIN866", "\xa6", "ж"},
        {"WIN874", "\xa1", "ก"},      {"WIN1251", "\xe6", "ж"},     {"WIN1252", "\x80", "€"},
        {"EUC_JP", "\xa4\xa2", "あ"}, {"EUC_JP", "\xad\xa1", "①"},  {"EUC_JIS_2004", "\xa4\xab", "か"},
        {"EUC_CN", "\xd6\xd0", "中"}, {"EUC_KR", "\xb0\xa1", "가"}, {"EUC_TW", "\xc4\xe3", "中"},
        {"UTF8", "😀", "😀"},
    };
    g_autoptr(GString) result = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_autoptr(Encoding) encoding = encoding_open(samples[i][0]);

        cr_expect(encoding_to_utf8(encoding, samples[i][1], strlen(samples[i][1]), result), "%s", samples[i][0]);
        cr_expect_str_eq(result->str, samples[i][2], "%s", samples[i][0]);
        cr_expect(encoding_from_utf8(encoding, samples[i][2], strlen(samples[i][2]), result), "%s", samples[i][0]);
        cr_expect_str_eq(result->str, samples[i][1], "%s", samples[i][0]);
    }
}

Test(encoding, a_long_text_is_converted_whole_and_a_cut_one_is_refused)
{
    g_autoptr(Encoding) encoding = encoding_open("EUC_JP");
    g_autofree char *text = g_strnfill(4000, '\xa4');
    g_autoptr(GString) result = g_string_new(NULL);

    cr_assert(encoding_to_utf8(encoding, text, 4000, result));
    cr_assert_eq(g_utf8_strlen(result->str, -1), 2000);
    cr_assert_not(encoding_to_utf8(encoding, text, 3999, result));
    cr_assert_not(encoding_from_utf8(encoding, "😀", strlen("😀"), result));
}
