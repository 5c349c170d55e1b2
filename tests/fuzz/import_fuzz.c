/* GoldenGate's parameter files, with a form feed between them. They are called a, b, c and so on. */
#include "config/read/config_file.h"
#include "import/import.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

void fuzz_seed(GPtrArray *seeds)
{
    static const char *const samples[] = {
        "EXTRACT e\nUSERID gg@db, PASSWORD x\nEXTTRAIL ./dirdat/lt\nSOURCECATALOG p\nTABLEEXCLUDE s.t*\nTABLE s.*;\n"
        "TABLE u.a, TARGET v.*, COLSEXCEPT (x), KEYCOLS (id);\nSEQUENCE s.q;\n\f"
        "EXTRACT p\nPASSTHRU\nRMTHOST r\nRMTTRAIL rt\nTABLE *.*, WHERE (n > 1 AND m <> @NULL);\n\f"
        "REPLICAT r\n-- trailhub: reads p\nREPERROR (1403, DISCARD)\nDDL INCLUDE MAPPED\nMAP *.*, TARGET *.*;\n",
        "MACRO #m PARAMS (#s, #l) BEGIN\nMAP s.a, TARGET t.\"B\", HANDLECOLLISIONS, &\n"
        "FILTER (ON INSERT, ON UPDATE, ON DELETE, @STREQ (@STREXT (s, 1, 2), #s) OR @VALONEOF (n \\ 2, #l));\nEND;\f"
        "REPLICAT x\nINCLUDE a\n#m ('a', {1, -2.5})\nAPPLY_PARALLELISM 4\fREPLICAT y\nOBEY a\n#m ('b', 3)",
        "REPLICAT r\nMAP s.a, TARGET s.a, FILTER (@IF (@STRFIND (s, \"x\") > 0, n * 2, @STRLEN (s)) > 4),\n"
        "COLMAP (USEDEFAULTS, a = @STRCAT (b, @STRNUM (n, RIGHTZERO, 5)), c = @CASE (d, 1, @COLSTAT (NULL), e / 2),\n"
        "f = @DATE ('YYYY-MM-DD', 'CC', 20, 'YY', y), g = @EVAL (@COLTEST (h, PRESENT), @STRSUB (h, 'a', 'b')));",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_ptr_array_add(seeds, g_string_new(samples[i]));
    }
}

static bool exists(void *texts, const char *path)
{
    return path[0] >= 'a' && path[1] == '\0' && (guint)(path[0] - 'a') < ((GPtrArray *)texts)->len;
}

static GBytes *read_text(void *texts, const char *path, GError **error)
{
    (void)error;
    return g_bytes_ref(((GPtrArray *)texts)->pdata[path[0] - 'a']);
}

static void assert_readable(const char *configuration)
{
    const int fd = memfd_create("trailhub.yaml", 0);
    g_autofree char *path = g_strdup_printf("/dev/fd/%d", fd);
    g_autoptr(GError) error = NULL;

    g_assert_true(write(fd, configuration, strlen(configuration)) == (ssize_t)strlen(configuration));
    g_autoptr(Config) config = config_load(path, &error);
    close(fd);
    g_assert_no_error(error);
}

void fuzz_one(Cursor input)
{
    char *const paths[] = {"a", "b", "c", "d", "e", "f"};
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_auto(ImportResult) result = {0};
    g_autoptr(GError) error = NULL;

    while (cursor_left(&input) > 0 && texts->len < G_N_ELEMENTS(paths)) {
        const uint8_t *end = memchr(input.at, '\f', cursor_left(&input));
        const size_t length = end != NULL ? (size_t)(end - input.at) + 1 : cursor_left(&input);

        g_ptr_array_add(texts, g_bytes_new(input.at, length));
        input.at += length;
    }
    if (import_parameter_files(&(PrmFiles){exists, read_text, texts}, paths, texts->len, &result, &error)) {
        assert_readable(result.configuration);
    } else {
        g_assert_true(error_is(error, ERROR_CONFIG));
    }
}
