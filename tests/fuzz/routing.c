#include "tests/fuzz/routing.h"

#include "routing/snapshot/snapshot_router.h"
#include "tests/unit/proto/notation.h"

#include <unistd.h>

struct Routing {
    BlockEncoder encoder;
    Pb__Cut *cut;
    GPtrArray *builders;
    Router *router;
    RowStore *store;
    SnapshotJobs *errands;
    SnapshotRouter *dealer; /* if the cut has a snapshot */
};

static void packer_free(void *builder)
{
    block_builder_clear(builder);
    g_free(builder);
}

Routing *routing_new(void)
{
    Routing *routing = g_new(Routing, 1);

    *routing =
        (Routing){.encoder = block_encoder_new(COMPRESS_FAST), .builders = g_ptr_array_new_with_free_func(packer_free)};
    routing->encoder.full_bytes = 128;
    return routing;
}

static void forget_cut(Routing *routing)
{
    g_clear_pointer(&routing->dealer, snapshot_router_free);
    g_clear_pointer(&routing->errands, snapshot_jobs_free);
    g_clear_pointer(&routing->router, router_free);
    g_clear_pointer(&routing->store, row_store_close);
    g_clear_pointer(&routing->cut, message_free);
    g_ptr_array_set_size(routing->builders, 0);
}

void routing_free(Routing *routing)
{
    forget_cut(routing);
    g_ptr_array_unref(routing->builders);
    block_encoder_clear(&routing->encoder);
    g_free(routing);
}

/* Whatever the router writes, a spoke must be able to take apart, and must find no rule or var in. */
static bool check_block(void *context G_GNUC_UNUSED, const Block *block, GError **error)
{
    Cursor bytes = block->whole;
    Block parsed;
    bool found = false;

    g_assert_true(block_parse(&bytes, &parsed, &found, error) && found);
    if (parsed.head.is_cut) {
        g_autoptr(Pb__Cut) view = block_cut(&parsed, error);
        g_assert_true(view != NULL && view->n_loads == 0 && view->former == NULL && view->plan->spec == NULL &&
                      view->plan->n_spokes == 0 && view->plan->n_constants == 0);
        for (size_t i = 0; i < view->plan->n_tables; i++) {
            g_assert_cmpstr(view->plan->tables[i]->routing->where, ==, "");
        }
    }
    return true;
}

static bool notice(void *context G_GNUC_UNUSED, const Record *record G_GNUC_UNUSED,
                   const Position *position G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

static bool start_dealer(Routing *routing, const char *directory, GError **error)
{
    g_autofree SnapshotOutput *hands = g_new0(SnapshotOutput, routing->builders->len + 1);

    routing->errands = snapshot_jobs_new(routing->cut);
    for (guint i = 0; i < routing->builders->len; i++) {
        hands[i].rows = routing->errands->is_concerned[i] ? routing->builders->pdata[i] : NULL;
        hands[i].kept = routing->errands->compares[i] ? kept_rows_new(directory) : NULL;
    }
    routing->dealer = snapshot_router_new(routing->cut, routing->errands, hands, directory, NULL, error);
    for (guint i = 0; i < routing->builders->len; i++) {
        g_clear_pointer(&hands[i].kept, kept_rows_unref);
    }
    return routing->dealer != NULL;
}

bool routing_take_cut(Routing *routing, Pb__Cut *cut)
{
    const Position position = position_at(1);
    g_autoptr(GError) error = NULL;

    forget_cut(routing);
    routing->cut = cut;
    if (cut == NULL) {
        return false;
    }
    for (size_t i = 0; i < cut->plan->n_spokes; i++) {
        const BlockBuilder builder = block_builder_new(&routing->encoder, &(Position){0}, check_block, NULL);
        g_ptr_array_add(routing->builders, g_memdup2(&builder, sizeof builder));
    }
    g_autofree char *kept = g_strdup_printf("%s/trailhub-fuzz-%d", g_get_tmp_dir(), getpid());
    g_autofree char *dealt = g_strconcat(kept, "-dealt", NULL);
    if (cut->snapshot != 0 && !start_dealer(routing, dealt, &error)) {
        return false;
    }
    routing->store = row_store_open_scratch(kept);
    routing->router = router_new(cut, true, (BlockBuilder **)routing->builders->pdata, routing->store,
                                 &(RouterObserver){.notice = notice}, &error);
    return routing->router != NULL && router_send_cut(routing->router, &position, &error);
}

bool routing_take_records(Routing *routing, const BlockHead *head, Cursor records)
{
    g_autoptr(GError) error = NULL;

    return routing->router != NULL &&
           (routing->dealer != NULL ? snapshot_router_route(routing->dealer, head, records, &error)
                                    : router_route(routing->router, head, records, &error));
}

Pb__Cut *routing_sample_cut(uint64_t snapshot)
{
    Pb__Cut *cut = sample_cut();

    add_spoke(cut, "a", "n");
    add_spoke(cut, "b", "s");
    add_spoke(cut, "c", "n,s");
    add_load(cut, "a", "public.parcel");
    cut->snapshot = snapshot;
    return cut;
}

GString *routing_sample_records(void)
{
    return records_of("B2 S F0 I0:1,n,a I1:1,~,b U0:1,s,?/1,n,a U0:1,s,c/1,s,a D0:1,s,c B3 T0 R1 L0 M9 E");
}
