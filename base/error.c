#include "base/error.h"

#include "base/text.h"

#include <errno.h>

/* The name is the one that G_DEFINE_EXTENDED_ERROR() expects. */
typedef struct {
    char *public_message; /* NULL while it is the same as the message */
} TrailhubErrorPrivate;

static void trailhub_error_private_init(TrailhubErrorPrivate *extra)
{
    extra->public_message = NULL;
}

static void trailhub_error_private_copy(const TrailhubErrorPrivate *from, TrailhubErrorPrivate *to)
{
    to->public_message = g_strdup(from->public_message);
}

static void trailhub_error_private_clear(TrailhubErrorPrivate *extra)
{
    g_free(extra->public_message);
}

G_DEFINE_EXTENDED_ERROR(TrailhubError, trailhub_error)

static void surround(char **message, const char *before, const char *after)
{
    g_autofree char *middle = *message;

    *message = middle != NULL ? g_strconcat(before, middle, after, NULL) : NULL;
}

static bool add_text(GError **error, const char *before, const char *after)
{
    if (error != NULL && *error != NULL) {
        surround(&(*error)->message, before, after);
        if ((*error)->domain == TRAILHUB_ERROR) {
            surround(&trailhub_error_get_private(*error)->public_message, before, after);
        }
    }
    return false;
}

static bool add_values(GError **error, const char *before, const char *after)
{
    if (error != NULL && *error != NULL) {
        char **public_message = &trailhub_error_get_private(*error)->public_message;
        *public_message = *public_message != NULL ? *public_message : g_strdup((*error)->message);
        surround(&(*error)->message, before, after);
    }
    return false;
}

const char *error_public(const GError *error)
{
    const char *own = error->domain == TRAILHUB_ERROR ? trailhub_error_get_private(error)->public_message : NULL;

    return own != NULL ? own : error->message;
}

bool error_set(GError **error, ErrorCode code, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, text_format_printable);
    g_set_error_literal(error, TRAILHUB_ERROR, (int)code, text);
    return false;
}

bool error_from_errno(GError **error, const char *format, ...)
{
    const int cause = errno;
    FORMAT_ARGUMENTS(text, text_format_printable);
    g_set_error(error, TRAILHUB_ERROR, cause == ENOSPC || cause == EDQUOT ? ERROR_FULL : ERROR_PROBLEM, "%s: %s", text,
                g_strerror(cause));
    return false;
}

bool error_prefix(GError **error, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, text_format_printable);
    return add_text(error, text, "");
}

bool error_prefix_values(GError **error, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, text_format_printable);
    return add_values(error, text, "");
}

bool error_append_values(GError **error, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, text_format_printable);
    return add_values(error, "", text);
}

bool error_hint(GError **error, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, text_format_printable);
    g_autofree char *hint = g_strconcat(HINT_LEAD, text, NULL);
    return add_text(error, "", hint);
}

GStrv error_split(const char *message)
{
    /* g_strsplit() returns no part at all for an empty text. */
    return message[0] != '\0' ? g_strsplit(message, HINT_LEAD, -1) : g_strdupv((char *[]){"", NULL});
}

bool error_has_hint(const char *message)
{
    return strstr(message, HINT_LEAD) != NULL;
}

char *error_printable(const char *message)
{
    g_autofree char *abridged = text_abridged(message);
    g_auto(GStrv) parts = error_split(abridged);

    for (char **part = parts; *part != NULL; part++) {
        g_autofree char *raw = *part;
        *part = text_printable(raw, strlen(raw));
    }
    return g_strjoinv(HINT_LEAD, parts);
}

bool error_from_peer(GError **error, ErrorCode code, const char *message)
{
    g_autofree char *printable = error_printable(message);

    g_set_error_literal(error, TRAILHUB_ERROR, (int)code, printable);
    return false;
}

bool error_pass(GError **error, GError **failure)
{
    g_propagate_error(error, g_steal_pointer(failure));
    return false;
}

bool error_copy(GError **error, const GError *failure)
{
    g_propagate_error(error, g_error_copy(failure));
    return false;
}

bool error_adopt(GError **error, ErrorCode code, GError **failure)
{
    if ((*failure)->domain == TRAILHUB_ERROR) {
        (*failure)->code = (int)code;
        return error_pass(error, failure);
    }
    error_set(error, code, "%s", (*failure)->message);
    g_clear_error(failure);
    return false;
}

bool error_is(const GError *error, ErrorCode code)
{
    return g_error_matches(error, TRAILHUB_ERROR, (int)code);
}

bool error_equal(const GError *left, const GError *right)
{
    return left == NULL || right == NULL ? left == right : strcmp(left->message, right->message) == 0;
}
