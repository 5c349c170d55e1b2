#include "plan/spoke_config.h"

#include "plan/on_error_lookup.h"
#include "proto/message.h"

Pb__Welcome *spoke_welcome_from_config(const Config *config, const ConfigSpoke *spoke)
{
    Pb__Welcome *welcome = MESSAGE_NEW(welcome);

    for (guint i = 0; i < config->sources->len; i++) {
        MESSAGE_APPEND(welcome, sources, g_strdup(((const ConfigSource *)config->sources->pdata[i])->name));
    }
    welcome->policies = policies_from_config(config, spoke);
    welcome->halts_on_ddl = spoke->halts_on_ddl;
    welcome->stores_empty_as_null = spoke->stores_empty_as_null;
    welcome->workers = spoke->workers;
    welcome->load = spoke->load;
    return welcome;
}
