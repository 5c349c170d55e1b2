/* Whether a source can be prepared: the server's settings, and the user's rights. */
#pragma once

#include "capture/survey.h"

typedef struct {
    bool has_schema;
    bool has_publication;
    bool publishes_everything;
    bool has_slot;
    char *user; /* quoted */
} SourceState;

/* Each failure names the setting to change or the right to grant. The caller frees `state->user`. */
MUST_CHECK bool prepare_check_server(Database *database, const Dsn *dsn, const char *slot, SourceState *state,
                                     GError **error);
MUST_CHECK bool prepare_check_tables(const Survey *survey, const SourceState *state, GError **error);
/* That no other publication would make the application's statements fail once we have changed a replica identity. */
MUST_CHECK bool prepare_check_publications(Database *database, const Survey *survey, const char *publication,
                                           GError **error);
