#include "hub/holds.h"

#include "base/files.h"

struct Holds {
    char *directory;
    GHashTable *files;
};

static char *file_name(Role role, const char *name)
{
    return g_strconcat(role_name(role), "-", name, NULL);
}

Holds *holds_open(const char *directory, GError **error)
{
    GError *failure = NULL;
    g_autoptr(GDir) listing = directory_make(directory, error) ? g_dir_open(directory, 0, &failure) : NULL;

    if (listing == NULL) {
        if (failure != NULL) {
            error_adopt(error, ERROR_PROBLEM, &failure);
        }
        return NULL;
    }
    Holds *holds = g_new(Holds, 1);
    *holds = (Holds){g_strdup(directory), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (const char *file = NULL; (file = g_dir_read_name(listing)) != NULL;) {
        g_hash_table_add(holds->files, g_strdup(file));
    }
    return holds;
}

void holds_close(Holds *holds)
{
    g_hash_table_unref(holds->files);
    g_free(holds->directory);
    g_free(holds);
}

bool holds_has(const Holds *holds, Role role, const char *name)
{
    g_autofree char *file = file_name(role, name);

    return g_hash_table_contains(holds->files, file);
}

bool holds_set(Holds *holds, Role role, const char *name, bool is_held, GError **error)
{
    g_autofree char *file = file_name(role, name);
    g_autofree char *path = g_build_filename(holds->directory, file, NULL);

    if (!(is_held ? file_replace(path, "", 0, error)
                  : directory_remove(path, error) && directory_sync(holds->directory, error))) {
        return false;
    }
    if (is_held) {
        g_hash_table_add(holds->files, g_steal_pointer(&file));
    } else {
        g_hash_table_remove(holds->files, file);
    }
    return true;
}
