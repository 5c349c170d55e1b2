/* The source's messages, through the decoder. Each has its length before it, in a byte; an empty one is a cut. */
#include "capture/stream/decoder.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/capture/wire.h"

enum {
    PARCEL_NORTH = 10,
    PARCEL_SOUTH,
    MEMO,
    UNWANTED,
};

static Pb__Cut *make_cut(void)
{
    Pb__Cut *cut = sample_cut();

    add_leaf(cut->plan->tables[0], PARCEL_NORTH);
    add_leaf(cut->plan->tables[0], PARCEL_SOUTH);
    add_leaf(cut->plan->tables[1], MEMO);
    cut->plan->tables[1]->whole_old_rows = false;
    return cut;
}

void fuzz_seed(GPtrArray *seeds)
{
    GString *const messages[] = {
        wire_begin(1000),
        wire_relation(PARCEL_NORTH, 'f', COLUMNS),
        wire_relation(PARCEL_SOUTH, 'f', "body,id,zone"),
        wire_relation(MEMO, 'd', COLUMNS),
        wire_relation(UNWANTED, 'd', "*id"),
        wire_change('I', MEMO, "N1,n,a"),
        wire_change('U', PARCEL_SOUTH, "Obig,1,s N?,2,s"),
        wire_change('U', MEMO, "K1,~,~ N2,n,?"),
        wire_change('D', PARCEL_NORTH, "O2,n,~"),
        wire_truncate((uint32_t[]){MEMO, PARCEL_SOUTH, 0}),
        wire_message("ours", 9),
        wire_commit(1040),
        wire_stream_abort(),
    };
    GString *seed = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++) {
        g_autoptr(GString) message = messages[i];
        g_string_append_len(g_string_append_c(seed, (char)message->len), message->str, (gssize)message->len);
    }
    g_ptr_array_add(seeds, seed);
}

static bool check_record(void *plan, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Change change;

    if (record->kind != RECORD_INSERT && record->kind != RECORD_UPDATE && record->kind != RECORD_DELETE) {
        return true;
    }
    const Pb__Table *table = record_table(record, plan, error);
    return table != NULL && record_read_change(record, table, &change, error);
}

/* Whatever the decoder accepts, the hub must be able to read. */
static bool check_block(void *plan, const Block *block, GError **error)
{
    ZSTD_DCtx *decompressor = block->uncompressed_bytes > 0 ? ZSTD_createDCtx() : NULL;

    g_assert_true(block_visit(block, decompressor, check_record, plan, error));
    ZSTD_freeDCtx(decompressor);
    return true;
}

static bool take(Decoder *decoder, Cursor bytes)
{
    /* A copy, so that a read past its end is caught. */
    g_autofree void *copy = g_memdup2(bytes.at, cursor_left(&bytes));
    g_autoptr(GError) error = NULL;
    PgoutputMessage message = {0};

    if (copy == NULL) {
        return decoder_in_transaction(decoder) || decoder_cut(decoder, make_cut(), 0, 0, &error);
    }
    return pgoutput_parse(cursor_over(copy, cursor_left(&bytes)), &message, &error) &&
           decoder_take(decoder, &message, &error);
}

void fuzz_one(Cursor input)
{
    const Position end = position_at(4);
    g_autoptr(Pb__Cut) cut = make_cut();
    g_auto(BlockEncoder) encoder = block_encoder_new(COMPRESS_FAST);
    g_auto(BlockBuilder) builder = block_builder_new(&encoder, &end, check_block, cut->plan);
    g_autoptr(CurrentPlan) current = current_plan_new(make_cut());
    g_autoptr(Decoder) decoder = decoder_new(&builder, current, "ours", NULL);

    encoder.full_bytes = 256;
    while (cursor_left(&input) > 0 && take(decoder, cursor_take(&input, cursor_u8(&input)))) {
    }
    g_assert_true(block_builder_flush(&builder, NULL));
}
