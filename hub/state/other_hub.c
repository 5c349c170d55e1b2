#include "hub/state/other_hub.h"

const Pb__SourceProgress *other_hub_source(const OtherHub *other, const char *source)
{
    for (size_t i = 0; other->report != NULL && i < other->report->n_sources; i++) {
        if (strcmp(other->report->sources[i]->source, source) == 0) {
            return other->report->sources[i];
        }
    }
    return NULL;
}

char *other_hub_words(const OtherHub *other)
{
    g_autofree char *address = other->address != NULL ? config_format_address(other->address) : NULL;

    return address != NULL ? g_strconcat("the hub at ", address, NULL) : g_strdup("the other hub");
}
