#include "certs/authority.h"
#include "certs/cert_records.h"
#include "certs/enrolment_tokens.h"
#include "certs/file_names.h"
#include "certs/pem.h"
#include "cli/certs/certs.h"
#include "cli/common/json.h"
#include "cli/common/text_table.h"

#include <stdio.h>

static json_t *json_time(int64_t time)
{
    g_autofree char *text = validity_format(time);

    return time != 0 ? json_string(text) : json_null();
}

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

    return json_pack("{s:s, s:s, s:o, s:s?, s:o}", "node", node, "state", state_of(validity, is_revoked), "expires",
                     json_time(validity.until), "key", validity.until != 0 ? key : NULL, "token_expires",
                     json_time(token_until));
}

static json_t *describe_node(const char *data_dir, const Identity *identity)
{
    g_autofree char *words = identity_words(identity);
    bool is_held = false;
    const Validity validity = cert_records_validity(data_dir, identity, &is_held);

    return describe(words, validity, !cert_records_check(data_dir, identity, validity, NULL), is_held,
                    tokens_open_until(data_dir, identity));
}

static json_t *describe_all(const Config *config)
{
    g_autofree char *directory = authority_directory(config->data_dir);
    g_autoptr(X509) authority = pem_read_certificate(directory, AUTHORITY_CERTIFICATE_FILE, NULL);
    g_autoptr(GArray) nodes = cert_records_nodes(config->data_dir);
    g_autoptr(GArray) listed = certs_nodes_of(config);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_t *rows = json_array();

    if (authority != NULL) {
        json_array_append_new(
            rows, describe("CA", certificate_validity(authority), false, authority_is_here(config->data_dir), 0));
        g_array_append_vals(nodes, listed->data, listed->len);
    }
    for (guint i = 0; i < nodes->len; i++) {
        const Identity *identity = &g_array_index(nodes, Identity, i);
        if (g_hash_table_add(seen, identity_label(identity))) {
            json_array_append_new(rows, describe_node(config->data_dir, identity));
        }
    }
    return rows;
}

static char *as_text(const json_t *rows)
{
    static const char *const keys[] = {"node", "state", "expires", "key", "token_expires"};
    g_autoptr(TextTable) grid = text_table_new("lllll");
    GString *text = g_string_new(NULL);

    text_table_add_texts(grid, "NODE", "STATE", "EXPIRES", "KEY", "TOKEN EXPIRES", NULL);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(keys); k++) {
            const char *cell = json_text_at(json_array_get(rows, i), keys[k]);
            text_table_add(grid, "%s", cell != NULL ? cell : "-");
        }
    }
    text_table_append_to(grid, text);
    return g_string_free(text, FALSE);
}

bool command_certs_list(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) report = json_pack("{s:o}", "certificates", describe_all(invocation->config));
    const json_t *rows = json_object_get(report, "certificates");

    if (json_array_size(rows) == 0) {
        error_set(error, ERROR_PROBLEM, "no certificate can be read under %s", invocation->config->data_dir);
        return error_hint(error, "`trailhub certs init` makes them; or name another directory with --data-dir");
    }
    g_autofree char *text = invocation->json ? json_document(report) : as_text(rows);
    (void)fputs(text, stdout);
    return true;
}
