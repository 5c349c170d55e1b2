/* A run of records, through the router. With no lengths or checksums around them, changes to a cut's plan get far. */
#include "proto/message.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/routing.h"

void fuzz_seed(GPtrArray *seeds)
{
    for (uint64_t snapshot = 0; snapshot < 2; snapshot++) {
        g_autoptr(Pb__Cut) cut = routing_sample_cut(snapshot);
        g_autoptr(GString) records = routing_sample_records();
        GString *seed = g_string_new(NULL);

        record_write_message(seed, RECORD_CUT, 0, cut);
        g_ptr_array_add(seeds, g_string_append_len(seed, records->str, (gssize)records->len));
    }
}

void fuzz_one(Cursor input)
{
    g_autoptr(Routing) routing = routing_new();
    Record record;

    for (bool goes_on = true; goes_on && record_read(&input, &record, NULL);) {
        /* A copy, so that a read past its end is caught. */
        g_autoptr(GBytes) copy = g_bytes_new(record.whole.at, cursor_left(&record.whole));
        goes_on =
            record.kind == RECORD_CUT
                ? routing_take_cut(routing, record_read_cut(&record, NULL))
                : routing_take_records(routing, &(BlockHead){.open = cursor_left(&input) > 0}, cursor_over_bytes(copy));
    }
}
