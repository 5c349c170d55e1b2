/* Turns pgoutput's messages into the records of a trail, and numbers its commits, cuts and marks. Only the probe does
 * I/O. */
#pragma once

#include "capture/ddl/catalog_probe.h"
#include "capture/ddl/current_plan.h"
#include "capture/stream/pgoutput.h"
#include "trail/block_builder.h"

typedef struct Decoder Decoder;

/* Continues from where `builder` stands. Logical messages with the prefix `mark_prefix` are marks. Borrows all its
 * arguments. The probe may be NULL. */
Decoder *decoder_new(BlockBuilder *builder, CurrentPlan *current, const char *mark_prefix, CatalogProbe *probe);
void decoder_free(Decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoder, decoder_free)

bool decoder_has_plan(const Decoder *decoder);
bool decoder_in_transaction(const Decoder *decoder);

/* Needs a plan. Writes nothing for a transaction that has nothing to replicate. */
MUST_CHECK bool decoder_take(Decoder *decoder, const PgoutputMessage *message, GError **error);
/* Between transactions: writes the cut, and takes it over, as current_plan_take_cut() does. */
MUST_CHECK bool decoder_cut(Decoder *decoder, Pb__Cut *cut, uint64_t read_lsn, int64_t time_us, GError **error);
/* Between transactions: writes an empty transaction, which records that there is nothing more to read before `lsn`. */
MUST_CHECK bool decoder_advance(Decoder *decoder, uint64_t lsn, int64_t time_us, GError **error);
