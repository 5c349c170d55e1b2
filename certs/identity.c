#include "certs/identity.h"

#include "certs/layout.h"

static const char *const ROLE_NAMES[] = {
    [ROLE_HUB] = "hub",
    [ROLE_CAPTURE] = "capture",
    [ROLE_SPOKE] = "spoke",
    [ROLE_OPERATOR] = "operator",
};

static bool role_has_many(Role role)
{
    return role == ROLE_CAPTURE || role == ROLE_SPOKE;
}

Identity identity_of(Role role, const char *name)
{
    Identity identity = {.role = role};
    const char *own_name = role_has_many(role) ? name : role_name(role);

    /* A name that is too long stays empty, which is invalid: cut short, it could be another node's. */
    if (strlen(own_name) < sizeof identity.name) {
        g_strlcpy(identity.name, own_name, sizeof identity.name);
    }
    return identity;
}

const char *role_name(Role role)
{
    return ROLE_NAMES[role];
}

char *identity_directory(const char *data_dir, const Identity *identity)
{
    const char *role = role_name(identity->role);
    g_autofree char *leaf =
        role_has_many(identity->role) ? g_strconcat(role, "-", identity->name, NULL) : g_strdup(role);

    return g_build_filename(data_dir, CERTS_DIRECTORY, leaf, NULL);
}
