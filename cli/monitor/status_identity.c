#include "cli/monitor/status_identity.h"

#include "base/text.h"
#include "certs/file_names.h"
#include "config/errors.h"

static bool has_directory(const char *data_dir, Role role)
{
    const Identity identity = identity_of(role, NULL);
    g_autofree char *directory = identity_directory(data_dir, &identity);

    return g_file_test(directory, G_FILE_TEST_IS_DIR);
}

/* The names of those that have a certificate here. Only `wanted`, unless that is NULL. */
static GPtrArray *list_spokes(const char *data_dir, const char *wanted)
{
    g_autofree char *path = g_build_filename(data_dir, CERTS_DIRECTORY, NULL);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    Identity found;

    for (const char *label = NULL; directory != NULL && (label = g_dir_read_name(directory)) != NULL;) {
        if (identity_parse_label(label, &found) && found.role == ROLE_SPOKE &&
            (wanted == NULL || strcmp(found.name, wanted) == 0)) {
            g_ptr_array_add(names, g_strdup(found.name));
        }
    }
    return names;
}

bool status_choose_identity(const char *data_dir, const char *name, Identity *identity, GError **error)
{
    g_autoptr(GPtrArray) all = list_spokes(data_dir, NULL);

    *identity = identity_of(ROLE_OPERATOR, NULL);
    /* The hub's host may have the certificates that it has issued for the sites. */
    if (all->len == 0 || has_directory(data_dir, ROLE_OPERATOR) || has_directory(data_dir, ROLE_HUB)) {
        return true;
    }
    g_autoptr(GPtrArray) named = list_spokes(data_dir, name);
    if (named->len == 1) {
        *identity = identity_of(ROLE_SPOKE, named->pdata[0]);
        return true;
    }
    g_autofree char *listing = text_list(all, TEXT_LIST_BRIEF);
    g_autofree char *shown = name != NULL ? config_safe_name(name) : NULL;
    if (shown != NULL) {
        error_set(error, ERROR_CONFIG, "this host has no certificate of the operator or of spoke %s", shown);
    } else {
        error_set(error, ERROR_CONFIG, "this host has the certificates of several spokes");
    }
    return error_hint(error, "name one of these: %s", listing);
}
