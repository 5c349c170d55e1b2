/* The part of the configuration that an ingest gets from the hub. It has no DSN, and nothing about the transport.
 * `source` has a feed. A table takes its settings from its entry in `feed.tables`, or else from that in the source's
 * `tables`. */
#pragma once

#include "base/findings.h"
#include "config/config.h"

#define AWAITED_TABLE_HINT \
    "ingest creates it at its first row, if the feed has a schema; otherwise create it before that"

Pb__FeedSettings *feed_settings_from_config(const Config *config, const ConfigSource *source);
/* For policies_action(), with the source's name and a table that has Oracle's folded name. `feed.on_error` takes the
 * place of a spoke's `on_error`. */
Pb__Policies *feed_policies_from_config(const ConfigSource *source);
/* A welcome with those two. */
Pb__Welcome *feed_welcome_from_config(const Config *config, const ConfigSource *source);
/* A Pb__TableName for each table that an entry names and does not skip, by its name in the copy. May have repeats. */
GPtrArray *feed_settings_named_tables(const Pb__FeedSettings *settings);

/* In a plain migration, the operator expects an entry to apply to the copy. So this adds a finding for each setting
 * that the copy would ignore, except a rule that reads a spoke's vars. Accepts any source. */
void feed_config_check_migration(const Config *config, const ConfigSource *source, GPtrArray *findings);
