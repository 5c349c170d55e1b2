#include "certs/identity.h"

#include "certs/file_names.h"
#include "config/agent_name.h"

static const char *const ROLE_NAMES[] = {
    [ROLE_HUB] = "hub",       [ROLE_CAPTURE] = "capture",   [ROLE_SPOKE] = "spoke",
    [ROLE_INGEST] = "ingest", [ROLE_OPERATOR] = "operator", [ROLE_GUEST] = "guest",
};

bool role_has_many(Role role)
{
    return role == ROLE_CAPTURE || role == ROLE_SPOKE || role == ROLE_INGEST;
}

Identity identity_of(Role role, const char *name)
{
    Identity identity = {.role = role};
    const char *own_name = role_has_many(role) ? name : role_name(role);

    /* A name that is too long stays empty, which is invalid. If it were cut short, it could be another node's name. */
    if (strlen(own_name) < sizeof identity.name) {
        g_strlcpy(identity.name, own_name, sizeof identity.name);
    }
    return identity;
}

const char *role_name(Role role)
{
    return ROLE_NAMES[role];
}

bool role_parse_agent(const char *word, Role *role)
{
    for (Role each = ROLE_HUB; each <= ROLE_OPERATOR; each++) {
        if (role_has_many(each) && g_str_equal(word, role_name(each))) {
            *role = each;
            return true;
        }
    }
    return false;
}

bool identity_parse(const char *role, const char *name, Identity *identity)
{
    for (Role each = ROLE_HUB; each <= ROLE_OPERATOR; each++) {
        if (g_strcmp0(role, role_name(each)) != 0) {
            continue;
        }
        const bool is_valid = role_has_many(each) ? name != NULL && agent_name_is_valid(name, SPOKE_NAME_MAX_BYTES)
                                                  : name == NULL || g_str_equal(name, role);
        if (is_valid) {
            *identity = identity_of(each, name);
        }
        return is_valid;
    }
    return false;
}

bool identity_equal(const Identity *left, const Identity *right)
{
    return left->role == right->role && g_str_equal(left->name, right->name);
}

static char *join(const Identity *identity, const char *separator)
{
    return g_strjoin(separator, role_name(identity->role), role_has_many(identity->role) ? identity->name : NULL, NULL);
}

char *identity_words(const Identity *identity)
{
    return join(identity, " ");
}

char *identity_label(const Identity *identity)
{
    return join(identity, "-");
}

bool identity_parse_label(const char *label, Identity *identity)
{
    g_auto(GStrv) parts = g_strsplit(label, "-", 2);

    return parts[0] != NULL && identity_parse(parts[0], parts[1], identity);
}

char *identity_directory(const char *data_dir, const Identity *identity)
{
    g_autofree char *label = identity_label(identity);

    return g_build_filename(data_dir, CERTS_DIRECTORY, label, NULL);
}
