#include "certs/authority.h"
#include "certs/cert_records.h"
#include "certs/enrolment_tokens.h"
#include "certs/file_names.h"
#include "certs/pem.h"
#include "cli/certs/certs.h"
#include "cli/common/text_table.h"
#include "net/node.h"

static const char *state_of(Validity validity, bool is_revoked)
{
    if (is_revoked) {
        return "revoked";
    }
    if (validity.until <= validity_now()) {
        return validity.until == 0 ? "none" : "expired";
    }
    return validity_is_ending(validity, validity_now()) ? "expiring" : "valid";
}

static json_t *describe(const char *node, Validity validity, bool is_revoked, bool is_held, int64_t token_until)
{
    const char *key = is_held ? "here" : "elsewhere";

    return json_pack("{s:s, s:s, s:o?, s:s?, s:o?}", "node", node, "state", state_of(validity, is_revoked), "expires",
                     validity.until != 0 ? json_time(validity.until) : NULL, "key", validity.until != 0 ? key : NULL,
                     "token_expires", token_until != 0 ? json_time(token_until) : NULL);
}

static json_t *describe_all(const Config *config)
{
    g_autofree char *directory = authority_directory(config->data_dir);
    g_autoptr(X509) authority = pem_read_certificate(directory, AUTHORITY_CERTIFICATE_FILE, NULL);
    g_autoptr(GArray) nodes = cert_records_nodes(config->data_dir);
    g_autoptr(GArray) listed = nodes_of_config(config);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_t *rows = json_array();

    if (authority != NULL) {
        json_array_append_new(
            rows, describe("CA", certificate_validity(authority), false, authority_is_here(config->data_dir), 0));
        g_array_append_vals(nodes, listed->data, listed->len);
    }
    for (guint i = 0; i < nodes->len; i++) {
        const Identity *identity = &g_array_index(nodes, Identity, i);
        g_autofree char *words = identity_words(identity);
        bool is_held = false;

        if (g_hash_table_add(seen, identity_label(identity))) {
            const Validity validity = cert_records_validity(config->data_dir, identity, &is_held);
            const bool is_revoked = !cert_records_check(config->data_dir, identity, validity, NULL);
            json_array_append_new(
                rows, describe(words, validity, is_revoked, is_held, tokens_open_until(config->data_dir, identity)));
        }
    }
    return rows;
}

static void append_text(GString *text, const json_t *report)
{
    g_autoptr(TextTable) grid = text_table_new("lllll", "NODE", "STATE", "EXPIRES", "KEY", "TOKEN EXPIRES", NULL);

    JSON_FOR_EACH (row, json_object_get(report, "certificates")) {
        text_table_add_members(grid, row, "node", "state", "expires", "key", "token_expires", NULL);
    }
    text_table_append_to(grid, text);
}

bool command_certs_list(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) report = json_pack("{s:o}", "certificates", describe_all(invocation->config));

    if (json_array_size(json_object_get(report, "certificates")) == 0) {
        error_set(error, ERROR_PROBLEM, "no certificate can be read under %s", invocation->config->data_dir);
        return error_hint(error, "`trailhub certs init` makes them; or name another directory with --data-dir");
    }
    report_print(report, invocation->json, append_text);
    return true;
}
