#include "import/text/files.h"

#include <string.h>

/* NULL if the file does not say. */
static char *find_encoding(const char *bytes, size_t length)
{
    if (length >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0)) {
        return g_strdup("UTF-16");
    }
    g_autoptr(GRegex) pattern = g_regex_new("\\A\\s*CHARSET[ \\t]+([\\w-]+)", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match_full(pattern, bytes, (gssize)length, 0, 0, &match, NULL) ? g_match_info_fetch(match, 1) : NULL;
}

static char *with_plain_line_ends(const char *text, size_t length)
{
    static const char mark[] = "\xef\xbb\xbf";
    GString *plain = g_string_sized_new(length);

    for (size_t i = length >= strlen(mark) && memcmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0; i < length;
         i++) {
        if (text[i] != '\r' || i + 1 == length || text[i + 1] != '\n') {
            g_string_append_c(plain, text[i] == '\r' ? '\n' : text[i]);
        }
    }
    return g_string_free(g_string_append_c(plain, '\n'), FALSE);
}

char *prm_file_text(const PrmFiles *files, const char *path, GError **error)
{
    g_autoptr(GBytes) content = files->read(files->context, path, error);

    if (content == NULL) {
        return NULL;
    }
    gsize length = g_bytes_get_size(content);
    const char *text = length > 0 ? g_bytes_get_data(content, NULL) : "";
    if (length > PRM_FILE_MAX_BYTES) {
        error_set(error, ERROR_CONFIG, "%s: the file is larger than %d MB", path, PRM_FILE_MAX_BYTES >> 20);
        return NULL;
    }
    g_autofree char *encoding = find_encoding(text, length);
    g_autofree char *decoded =
        encoding != NULL ? g_convert(text, (gssize)length, "UTF-8", encoding, NULL, &length, NULL) : NULL;
    text = encoding != NULL ? decoded : text;
    if (text == NULL || memchr(text, '\0', length) != NULL) {
        error_set(error, ERROR_CONFIG, "%s: %s", path,
                  text == NULL ? "the file is not in the encoding that its CHARSET or byte order mark names"
                               : "the file is not text, or is UTF-16 without a byte order mark");
        error_hint(error, "save it as UTF-8, without CHARSET");
        return NULL;
    }
    return with_plain_line_ends(text, length);
}

char *prm_file_find(const PrmFiles *files, PrmPlace place, const char *name, GError **error)
{
    g_autofree char *path = g_strdelimit(g_strdup(name), "\\", '/');
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *directory = g_path_get_dirname(place.file);
    const char *beside = g_path_is_absolute(path) ? "" : directory;
    /* GoldenGate starts at its home, which is above dirprm. The files may also have been copied out of there. */
    const char *const tries[][3] = {{beside, path},           {beside, "..", path}, {path},
                                    {beside, "dirprm", path}, {directory, base},    {directory, "dirprm", base}};

    for (size_t i = 0; i < G_N_ELEMENTS(tries); i++) {
        g_autofree char *tried = g_build_filename(tries[i][0], tries[i][1], tries[i][2], NULL);
        const char *shortest = tried;

        while (g_str_has_prefix(shortest, "./") && shortest[2] != '/') {
            shortest += 2;
        }
        if (files->exists(files->context, shortest)) {
            return g_strdup(shortest);
        }
    }
    place_error(error, place, "cannot find the included file %s", name);
    error_hint(error, "copy it into the directory of %s; if it only logs in, an empty file will do", place.file);
    return NULL;
}
