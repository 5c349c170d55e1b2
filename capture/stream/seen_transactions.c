#include "capture/stream/seen_transactions.h"

#include "base/files.h"
#include "postgres/client/quote.h"

#include <inttypes.h>

#define FORMAT "1"

enum {
    MOST_COMMITS = 1 << 16
};

/* The lines of the file. */
enum {
    LINE_FORMAT,
    LINE_EPOCH,
    LINE_SEQUENCE,
    LINE_SNAPSHOT,
    LINE_XIDS,
    LINE_COUNT
};

typedef struct {
    uint64_t lsn;
    uint32_t xid;
} SeenCommit;

struct SeenTransactions {
    char *path;
    char *poll_prefix;
    uint32_t open_xid;
    GString *snapshot;
    uint64_t snapshot_lsn; /* of its mark's commit; UINT64_MAX until that has come */
    uint64_t count;        /* of all commits; `commits` has the last ones */
    uint64_t saved_count;
    SeenCommit commits[MOST_COMMITS];
};

static void add_commit(SeenTransactions *seen, uint32_t xid, uint64_t lsn)
{
    seen->commits[seen->count++ % MOST_COMMITS] = (SeenCommit){lsn, xid};
}

static void read_file(SeenTransactions *seen, const Position *end)
{
    g_autofree char *text = NULL;
    g_auto(GStrv) lines = g_file_get_contents(seen->path, &text, NULL, NULL) ? g_strsplit(text, "\n", -1) : NULL;

    if (lines == NULL || g_strv_length(lines) <= LINE_COUNT || strcmp(lines[LINE_FORMAT], FORMAT) != 0 ||
        g_ascii_strtoull(lines[LINE_EPOCH], NULL, 10) != end->epoch ||
        g_ascii_strtoull(lines[LINE_SEQUENCE], NULL, 10) > end->sequence ||
        !g_regex_match_simple("^\\d+:\\d+:[\\d,]*$", lines[LINE_SNAPSHOT], 0, 0)) {
        return;
    }
    g_string_assign(seen->snapshot, lines[LINE_SNAPSHOT]);
    for (char *rest = lines[LINE_XIDS]; *(rest += strcspn(rest, "0123456789")) != '\0';) {
        add_commit(seen, (uint32_t)g_ascii_strtoull(rest, &rest, 10), 0);
    }
    seen->saved_count = seen->count;
}

SeenTransactions *seen_transactions_load(const CaptureContext *capture, const Position *end)
{
    SeenTransactions *seen = g_new0(SeenTransactions, 1);

    seen->path = g_build_filename(capture->directory, "seen", NULL);
    seen->poll_prefix = g_strconcat(capture->mark_prefix, POLL_PREFIX_END, NULL);
    seen->snapshot = g_string_new(NULL);
    read_file(seen, end);
    return seen;
}

static char *list_later(const SeenTransactions *seen, uint64_t end_lsn)
{
    const uint32_t xmin = (uint32_t)g_ascii_strtoull(seen->snapshot->str, NULL, 10);
    GString *xids = array_new();

    for (size_t i = 0; i < MIN(seen->count, MOST_COMMITS); i++) {
        if (seen->commits[i].lsn <= end_lsn && (int32_t)(seen->commits[i].xid - xmin) >= 0) {
            array_add_number(xids, seen->commits[i].xid);
        }
    }
    return g_string_free(xids, FALSE);
}

void seen_transactions_save(const SeenTransactions *seen, const Position *end)
{
    if (seen->count == seen->saved_count || seen->snapshot->len == 0 || seen->snapshot_lsn > end->lsn) {
        return;
    }
    g_autofree char *xids = list_later(seen, end->lsn);
    g_autofree char *text = g_strdup_printf(FORMAT "\n%" PRIu64 "\n%" PRIu64 "\n%s\n%s\n", end->epoch, end->sequence,
                                            seen->snapshot->str, xids);
    /* The former file stays true. It only proves less. */
    G_GNUC_UNUSED const bool is_saved = file_replace(seen->path, text, strlen(text), NULL);
}

void seen_transactions_free(SeenTransactions *seen)
{
    g_string_free(seen->snapshot, TRUE);
    g_free(seen->poll_prefix);
    g_free(seen->path);
    g_free(seen);
}

void seen_transactions_take(SeenTransactions *seen, const PgoutputMessage *message)
{
    if (message->kind == PGOUTPUT_BEGIN) {
        seen->open_xid = message->xid;
    } else if (message->kind == PGOUTPUT_COMMIT) {
        add_commit(seen, seen->open_xid, message->lsn);
        seen->snapshot_lsn = seen->snapshot_lsn == UINT64_MAX ? message->lsn : seen->snapshot_lsn;
    } else if (message->kind == PGOUTPUT_MESSAGE && strcmp(message->prefix, seen->poll_prefix) == 0) {
        g_string_append_len(g_string_truncate(seen->snapshot, 0), (const char *)message->rest.at,
                            (gssize)cursor_left(&message->rest));
        seen->snapshot_lsn = UINT64_MAX;
    }
}

const char *seen_transactions_snapshot(const SeenTransactions *seen)
{
    return seen->snapshot->str;
}

char *seen_transactions_later(const SeenTransactions *seen)
{
    return list_later(seen, UINT64_MAX);
}
