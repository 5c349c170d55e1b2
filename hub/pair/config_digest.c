#include "hub/pair/config_digest.h"

#include "plan/capture_config.h"
#include "plan/feed_config.h"
#include "plan/spoke_config.h"
#include "proto/message.h"

#include <xxhash.h>

static uint64_t add_bytes(uint64_t digest, const void *bytes, size_t length)
{
    return XXH3_64bits_withSeed(bytes, length, digest);
}

/* Frees the spec, which may be NULL. */
static uint64_t add_spec(uint64_t digest, Pb__Spec *spec)
{
    const uint64_t part = spec != NULL ? spec_digest(spec) : 0;

    message_free(spec);
    return add_bytes(digest, &part, sizeof part);
}

/* Frees the welcome. */
static uint64_t add_welcome(uint64_t digest, Pb__Welcome *welcome)
{
    if (welcome->feed != NULL) {
        digest = add_spec(digest, g_steal_pointer(&welcome->feed->own));
        digest = add_spec(digest, g_steal_pointer(&welcome->feed->shared));
    }
    g_autoptr(GBytes) packed = message_pack(welcome);

    message_free(welcome);
    return add_bytes(digest, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
}

uint64_t config_digest(const Config *config)
{
    uint64_t digest = 0;

    for (guint i = 0; i < config->sources->len; i++) {
        const ConfigSource *source = config->sources->pdata[i];
        digest = add_spec(add_bytes(digest, source->name, strlen(source->name)), spec_from_config(config, source));
        if (source->feed != NULL) {
            digest = add_welcome(digest, feed_welcome_from_config(config, source));
        }
    }
    for (guint i = 0; i < config->spokes->len; i++) {
        digest = add_welcome(digest, spoke_welcome_from_config(config, config->spokes->pdata[i]));
    }
    return digest | 1;
}
