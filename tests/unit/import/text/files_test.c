#include "import/text/files.h"

#include "tests/unit/import/support.h"

static GBytes *give_bytes(void *bytes, const char *path, GError **error)
{
    (void)path, (void)error;
    return g_bytes_ref(bytes);
}

static char *decode(const char *bytes, size_t length, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new(bytes, length);

    return prm_file_text(&(PrmFiles){NULL, give_bytes, content}, "r.prm", error);
}

Test(files, a_byte_order_mark_and_any_line_end_read_as_a_clean_file)
{
    assert_noted(IMPORT("r.prm", "\xef\xbb\xbfReplicat R\r\n\r\nmap A.B, &\r\n target a.b;\rBatchSql\r\n\x1a"),
                 "r.prm:5: dropped BATCHSQL");
}

Test(files, utf16_needs_its_byte_order_mark)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *little = decode("\xff\xfe"
                                     "a\0\xe9\0",
                                     6, NULL);
    g_autofree char *big = decode("\xfe\xff\0a\0\xe9", 6, NULL);

    cr_assert_str_eq(little, "aé\n");
    cr_assert_str_eq(big, "aé\n");
    cr_assert_null(decode("a\0b\0", 4, &error));
    cr_assert_not_null(strstr(error->message, "UTF-16"));
}

Test(files, other_encodings_matter_only_in_names_and_strings)
{
    assert_tables(IMPORT_REPLICAT("-- caf\xe9\nUSERID a, PASSWORD \xe9\nMAP a.b, TARGET a.b;"), "a.b");
    assert_malformed(IMPORT_REPLICAT("MAP a.b, TARGET a.b, WHERE (c = '\xe9');"), "r.prm:2: a quote is not closed");
    assert_tables(IMPORT("r.prm", "CHARSET ISO-8859-1\nREPLICAT r\nMAP a.b, TARGET a.b, WHERE (c = '\xe9');"),
                  "a.b where=(c = 'é')");
    assert_malformed(IMPORT("r.prm", "CHARSET none-such\nREPLICAT r"), "r.prm: the file is not in the encoding");
}

Test(files, a_file_over_the_limit_is_refused)
{
    g_autofree char *text = g_strnfill(PRM_FILE_MAX_BYTES + 1, ' ');

    assert_malformed(IMPORT("r.prm", text), "r.prm: the file is larger than 16 MB");
}
