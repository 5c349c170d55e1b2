#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    const char *corpus = (*arguments)[*count - 1];
    g_autoptr(GPtrArray) seeds = g_ptr_array_new();

    if (g_file_test(corpus, G_FILE_TEST_IS_DIR)) {
        fuzz_seed(seeds);
    }
    for (guint i = 0; i < seeds->len; i++) {
        g_autoptr(GString) seed = seeds->pdata[i];
        g_autofree char *path = g_strdup_printf("%s/seed-%u", corpus, i);
        g_assert_true(g_file_set_contents(path, seed->str, (gssize)seed->len, NULL));
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one(cursor_over(data, size));
    return 0;
}
