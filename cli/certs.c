#include "cli/certs.h"

#include "certs/authority.h"
#include "cli/command.h"

#include <stdio.h>

bool certs_issue_for(const Config *config, GPtrArray *issued, GError **error)
{
    g_autofree Identity *identities = g_new(Identity, 2 + (size_t)config->sources->len + config->spokes->len);
    size_t count = 0;

    identities[count++] = identity_of(ROLE_HUB, NULL);
    identities[count++] = identity_of(ROLE_OPERATOR, NULL);
    for (guint i = 0; i < config->sources->len; i++) {
        identities[count++] = identity_of(ROLE_CAPTURE, ((const ConfigSource *)config->sources->pdata[i])->name);
    }
    for (guint i = 0; i < config->spokes->len; i++) {
        identities[count++] = identity_of(ROLE_SPOKE, ((const ConfigSpoke *)config->spokes->pdata[i])->name);
    }
    return authority_issue_missing(config->data_dir, identities, count, issued, error);
}

bool command_certs_init(const Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) issued = g_ptr_array_new_with_free_func(g_free);

    if (!certs_issue_for(invocation->config, issued, error)) {
        return false;
    }
    for (guint i = 0; i < issued->len; i++) {
        printf("issued %s\n", (const char *)issued->pdata[i]);
    }
    if (issued->len == 0) {
        puts("every node already has a certificate");
    }
    return true;
}
