/* `certs token` creates a token, and `enrol` uses it. */
#include "certs/authority.h"
#include "certs/cert_records.h"
#include "certs/enrolment_tokens.h"
#include "certs/file_names.h"
#include "certs/node_certificate.h"
#include "certs/pem.h"
#include "cli/certs/certs.h"
#include "cli/common/client.h"
#include "cli/common/hub_finder.h"
#include "config/read/config_file.h"
#include "net/node.h"

#include <stdio.h>

#define TOKEN_PREFIX "trailhub1."

enum {
    TIMEOUT_MS = 30000
};

static bool check_trusted(const char *hub_directory, const X509 *authority, GError **error)
{
    g_autoptr(Certificates) trusted = pem_read_certificates(hub_directory, AUTHORITY_CERTIFICATE_FILE, error);

    for (int i = 0; trusted != NULL && i < sk_X509_num(trusted); i++) {
        if (X509_cmp(sk_X509_value(trusted, i), authority) == 0) {
            return true;
        }
    }
    return trusted != NULL &&
           (error_set(error, ERROR_PROBLEM, "the hub does not trust the CA whose key is here") ||
            error_hint(error, "add that CA's certificate to %s/" AUTHORITY_CERTIFICATE_FILE, hub_directory));
}

static void print_token_warnings(const Config *config, const Identity *identity)
{
    g_autofree char *words = identity_words(identity);
    const char *host = config->hubs.addresses[0].host;

    if (g_str_has_prefix(host, "127.") || g_strv_contains((const char *const[]){"::1", "localhost", NULL}, host)) {
        (void)fputs("warning: other hosts cannot connect to that address; set hub.address, or enrol with --hub\n",
                    stderr);
    }
    if (role_has_many(identity->role) && cert_records_has_issued(config->data_dir, identity) &&
        certs_has_valid(config->data_dir, identity)) {
        (void)fprintf(stderr,
                      "warning: the current certificate of %s stays valid until this token is used; to end it now, run "
                      "`trailhub certs revoke %s` and create another token\n",
                      words, words);
    }
}

static bool read_pin(const char *data_dir, Pin *pin, GError **error)
{
    const Identity hub = identity_of(ROLE_HUB, NULL);
    g_autofree char *directory = identity_directory(data_dir, &hub);
    g_autoptr(X509) certificate = pem_read_certificate(directory, NODE_CERTIFICATE_FILE, error);
    g_auto(Credential) authority = {0};

    if (certificate == NULL) {
        return error_hint(error, "run this on the hub's host, after trailhub certs init");
    }
    *pin = certificate_pin(certificate);
    return (authority_read(data_dir, &authority, error) && check_trusted(directory, authority.certificate, error)) ||
           error_prefix(error, "enrolment is off: ");
}

static void print_token(const char *hub, Pin pin, const Identity *identity, Secret secret)
{
    Pb__Invitation invitation = PB__INVITATION__INIT;
    Pb__Node node = node_of(identity);

    invitation.hub = (char *)hub;
    invitation.pin = (ProtobufCBinaryData){sizeof pin.bytes, pin.bytes};
    invitation.node = &node;
    invitation.secret = (ProtobufCBinaryData){sizeof secret.bytes, secret.bytes};
    g_autoptr(GBytes) packed = message_pack(&invitation);
    g_autofree char *text = g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    printf(TOKEN_PREFIX "%s\n", text);
}

bool command_certs_token(const Invocation *invocation, GError **error)
{
    const Config *config = invocation->config;
    int64_t seconds = DAY_SECONDS;
    int64_t earliest = 0;
    Identity identity;
    Secret secret;
    Pin pin;

    if (!certs_read_node(invocation, &identity, error) || !certs_check_listed(config, &identity, error) ||
        !certs_read_valid(invocation, 1, &seconds, error)) {
        return false;
    }
    if (identity.role == ROLE_HUB) {
        return error_set(error, ERROR_CONFIG, "the hub cannot enrol with itself");
    }
    const int64_t until = validity_now() + seconds;
    if (!read_pin(config->data_dir, &pin, error) ||
        !authority_wait_after_revocation(config->data_dir, &identity, &earliest, error) ||
        !tokens_grant(config->data_dir, &identity, until, &secret, error)) {
        return false;
    }
    g_autofree char *hub = config_format_hubs(&config->hubs);
    g_autofree char *words = identity_words(&identity);
    g_autofree char *when = validity_format(until);
    print_token(hub, pin, &identity, secret);
    (void)fprintf(stderr,
                  "Run `trailhub enrol TOKEN` on the host of %s to get its certificate from %s. The token works once, "
                  "until %s.\n",
                  words, hub, when);
    print_token_warnings(config, &identity);
    return true;
}

static Pb__Invitation *read_token(const char *token, Identity *identity, GError **error)
{
    const char *start = token != NULL ? strstr(token, TOKEN_PREFIX) : NULL;
    size_t length = 0;
    g_autofree guchar *packed = start != NULL ? g_base64_decode(start + strlen(TOKEN_PREFIX), &length) : NULL;
    g_autoptr(Pb__Invitation) invitation =
        length > 0 ? message_unpack(&pb__invitation__descriptor, packed, length, NULL) : NULL;

    if (invitation == NULL || invitation->pin.len != sizeof(Pin) || invitation->secret.len != sizeof(Secret) ||
        !node_identity(invitation->node, identity, NULL)) {
        error_set(error, ERROR_CONFIG, token != NULL ? "the token is incomplete or damaged" : "no token was given");
        error_hint(error, "give the whole line that `trailhub certs token` printed, starting with " TOKEN_PREFIX
                          ", as the argument or in TRAILHUB_TOKEN");
        return NULL;
    }
    return g_steal_pointer(&invitation);
}

/* Only one of two hubs accepts a token, and the token cannot say which. Sets `*address` to that hub's. */
static Pb__Frame *ask_each_hub(const Config *config, const Exchange *exchange, char **address, GError **error)
{
    g_autoptr(GError) causes = NULL;
    bool is_any_unreachable = false;

    for (size_t i = 0; i < config->hubs.count; i++) {
        g_autofree char *hub = config_format_address(&config->hubs.addresses[i]);
        g_autoptr(Config) with_one = config_without_file(hub, error);
        g_autoptr(GError) failure = NULL;

        if (with_one == NULL) {
            return NULL;
        }
        Pb__Frame *answer = client_ask(with_one, exchange, &failure);
        if (answer != NULL) {
            *address = g_steal_pointer(&hub);
            return answer;
        }
        is_any_unreachable |= error_is(failure, ERROR_RETRY);
        hub_finder_add_cause(&causes, failure);
    }
    /* That hub may have signed the key, so the key must be kept for another try. */
    if (is_any_unreachable) {
        causes->code = ERROR_RETRY;
    }
    error_pass(error, &causes);
    return NULL;
}

static bool enrol(const Config *config, const Pb__Invitation *invitation, const Identity *identity, char **address,
                  GError **error)
{
    g_autoptr(GBytes) key = node_certificate_begin_enrolment(config->data_dir, identity, error);
    Pb__Enrolment request = PB__ENROLMENT__INIT;
    Pin pin;

    if (key == NULL) {
        return false;
    }
    memcpy(pin.bytes, invitation->pin.data, sizeof pin.bytes);
    request.node = invitation->node;
    request.secret = invitation->secret;
    request.key.data = (uint8_t *)g_bytes_get_data(key, &request.key.len);
    Ending ending = {0};
    g_autoptr(Pb__Frame) answer =
        ask_each_hub(config,
                     &(Exchange){REQUEST(ENROLMENT, enrolment, &request), PB__FRAME__BODY_CERTIFICATE,
                                 .timeout_ms = TIMEOUT_MS, .pin = &pin, .ending = &ending},
                     address, error);
    if (answer == NULL && error_is(*error, ERROR_RETRY)) {
        return error_hint(error,
                          "try again when the hub is running; if this host reaches it at another address, add --hub");
    }
    if (answer == NULL && ending.rejection == REJECTION_NO_CERTIFICATE) {
        return error_hint(error, "enrolment is off because the hub does not have the CA's key");
    }
    if (answer == NULL && ending.rejection != REJECTION_REFUSAL) {
        return false;
    }
    if (answer == NULL) {
        node_certificate_abandon_enrolment(config->data_dir, identity);
        return certs_has_valid(config->data_dir, identity) &&
               error_hint(error,
                          "this host has enrolled already; it needs a new token only if its certificate was revoked");
    }
    return node_certificate_finish_enrolment(config->data_dir, identity, answer->certificate->certificate,
                                             answer->certificate->authorities, error);
}

bool command_enrol(const Invocation *invocation, GError **error)
{
    const char *token = invocation->argument_count > 0 ? invocation->arguments[0] : g_getenv("TRAILHUB_TOKEN");
    Identity identity;
    g_autoptr(Pb__Invitation) invitation = read_token(token, &identity, error);

    if (invitation == NULL) {
        return false;
    }
    const char *hub = invocation->hub != NULL ? invocation->hub : invitation->hub;
    g_autoptr(Config) config = config_without_file(hub, error);
    if (config == NULL) {
        return false;
    }
    config_set_data_dir(config, invocation->config->data_dir);
    g_autofree char *address = NULL;
    if (!enrol(config, invitation, &identity, &address, error)) {
        return false;
    }
    g_autofree char *words = identity_words(&identity);
    g_autofree char *directory = identity_directory(config->data_dir, &identity);
    printf("enrolled as %s, with the hub at %s; its key and certificate are in %s\n", words, address, directory);
    return true;
}
