#include "certs/validity.h"
#include "cli/common/client.h"
#include "cli/operate/verify_report.h"

#include <stdio.h>

bool command_verify(const Invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GPtrArray) comparisons = g_ptr_array_new();
    const int64_t began = validity_now();
    Pb__Verify request = PB__VERIFY__INIT;

    request.spokes = invocation->arguments;
    request.n_spokes = invocation->argument_count;
    request.repair = invocation->repair;
    const Exchange exchange = {REQUEST(VERIFY, verify, &request), .timeout_ms = invocation->timeout_ms,
                               .part = PB__FRAME__BODY_COMPARISON, .parts = frames};
    if (!client_collect(invocation->config, exchange, error)) {
        return false;
    }
    for (guint i = 0; i < frames->len; i++) {
        g_ptr_array_add(comparisons, ((Pb__Frame *)frames->pdata[i])->comparison);
    }
    g_autoptr(json_t) report = verify_as_json(comparisons, began);
    g_autofree char *text = invocation->json ? json_document(report) : verify_as_text(report, invocation->repair);
    (void)fputs(text, stdout);
    return json_true_at(report, "exact");
}
