#include "plan/load_reason.h"

#include "proto/message.h"

#include <criterion/criterion.h>

Test(load_reason, each_has_a_text_of_its_own)
{
    g_autoptr(GHashTable) texts = g_hash_table_new(g_str_hash, g_str_equal);

    /* NO_LOAD is among them, and has the text for an unknown code. */
    for (unsigned i = 0; i < pb__load_reason__descriptor.n_values; i++) {
        const ProtobufCEnumValue *reason = &pb__load_reason__descriptor.values[i];
        cr_assert(g_hash_table_add(texts, (char *)load_reason_text((Pb__LoadReason)reason->value)), "%s", reason->name);
    }
    cr_assert_str_eq(load_reason_text((Pb__LoadReason)-1), load_reason_text(PB__LOAD_REASON__NO_LOAD));
}

Test(load_reason, the_first_stays_and_names_the_table_at_fault)
{
    g_autoptr(Pb__Table) table = MESSAGE_NEW(table);

    table_request_load(table, PB__LOAD_REASON__NO_LOAD, NULL);
    table_request_load(table, PB__LOAD_REASON__ANCHOR_NOT_STORED, "public.client");
    table_request_load(table, PB__LOAD_REASON__REWRITTEN, NULL);
    g_autofree char *text = load_reason_describe(table->change->needs_load, table->change->load_anchor);
    cr_assert(g_str_has_suffix(text, "must read that table again: public.client"), "%s", text);
}
