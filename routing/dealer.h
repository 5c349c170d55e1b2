/* Deals a snapshot's rows out to the spokes that take them: for a load or a comparison each spoke's subset, and for a
 * shift only the rows that arrive and leave. One thread. */
#pragma once

#include "routing/errands.h"
#include "routing/fanout.h"

typedef struct Dealer Dealer;

/* Where a spoke's share goes. */
typedef struct {
    Packer *rows;    /* NULL unless the errands concern it */
    Packer *digests; /* of each table's rows, for a comparison; otherwise NULL */
} Hand;

/* `hands` has one for each spoke of the plan. The cut, its errands and the packers must outlive the dealer. If the
 * snapshot has tables with givers, it makes scratch stores whose paths begin with `directory`. `tally` may be NULL. */
Dealer *dealer_new(const Pb__Cut *cut, const Errands *errands, const Hand *hands, const char *directory, Tally *tally,
                   GError **error);
void dealer_free(Dealer *dealer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dealer, dealer_free)

/* Fails with ERROR_PROBLEM for a row that cannot be judged. */
MUST_CHECK bool dealer_deal(Dealer *dealer, const BlockHead *head, Cursor records, GError **error);
/* Between blocks: ends the spoke's digests early, so that it takes the rest as rows. */
MUST_CHECK bool dealer_end_digests(Dealer *dealer, size_t spoke, GError **error);
/* Ends the snapshot early. */
MUST_CHECK bool dealer_send_end(Dealer *dealer, const Pb__SnapshotEnd *end, GError **error);

typedef struct {
    uint64_t estimated; /* rows in the snapshot, as capture has it */
    uint64_t read;
    uint64_t sent; /* counts a row once for each spoke */
    bool has_end;
    bool is_complete;
} DealProgress;

DealProgress dealer_progress(const Dealer *dealer);
