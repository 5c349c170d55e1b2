#include "ingest/transport/file_names.h"

#include <string.h>

static int compare_names(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    return strcmp(left, right);
}

GTree *file_name_tree_new(GDestroyNotify free_value)
{
    return g_tree_new_full(compare_names, NULL, g_free, free_value);
}

bool file_name_is_ignored(const char *name)
{
    return name[0] == '.' || g_str_has_suffix(name, ".tmp") || g_str_has_suffix(name, ".part") ||
           g_str_has_suffix(name, "~");
}

char *file_name_uncompressed(const char *name)
{
    static const char *const suffixes[] = {".gz", ".bz2", ".xz", ".zst", ".zip", NULL};
    const char *suffix = strrchr(name, '.');

    return suffix != NULL && g_strv_contains(suffixes, suffix) ? g_strndup(name, (size_t)(suffix - name)) : NULL;
}

bool file_names_count_down(const char *first, const char *second)
{
    size_t start = 0;

    while (first[start] != '\0' && first[start] == second[start]) {
        start++;
    }
    while (start > 0 && g_ascii_isdigit(first[start - 1])) {
        start--;
    }
    const size_t first_digits = strspn(first + start, G_CSET_DIGITS);
    const size_t second_digits = strspn(second + start, G_CSET_DIGITS);
    return second_digits > 0 && first_digits > second_digits && first[start] != '0' &&
           g_str_equal(first + start + first_digits, second + start + second_digits);
}

ProtobufCBinaryData file_name_to_stored(const char *name)
{
    return (ProtobufCBinaryData){strlen(name), (uint8_t *)name};
}

char *file_name_from_stored(ProtobufCBinaryData name)
{
    return name.len > 0 ? g_strndup((const char *)name.data, name.len) : g_strdup("");
}

char *directory_position_name(const Pb__DirectoryPosition *position)
{
    if (position == NULL) {
        return g_strdup("");
    }
    return file_name_from_stored(position->file != NULL ? position->file->name : position->last_finished);
}

bool directory_position_has_passed(const Pb__DirectoryPosition *position, const char *name)
{
    g_autofree char *reached = directory_position_name(position);
    const int order = strcmp(name, reached);

    return position != NULL && (order < 0 || (order == 0 && position->file == NULL));
}
