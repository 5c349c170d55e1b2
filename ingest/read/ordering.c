#include "ingest/read/ordering.h"

#include "base/log.h"
#include "proto/message.h"

#include <xxhash.h>

void ordering_drop_changes(Ordering *ordering)
{
    while (!ordering->next_change(ordering).failed) {
    }
}

/* The number is not XXH3's seed, which a short text can cancel out: "1.0" with 5 would equal "1.1" with 6. */
uint64_t ordering_hash(const Value *id, uint64_t number)
{
    const uint64_t words[] = {GUINT64_TO_BE(XXH3_64bits(id->text, id->length)), GUINT64_TO_BE(number)};
    const uint64_t hash = XXH3_64bits(words, sizeof words);

    return MAX(hash, 1);
}

void ordering_copy_id(char text[ID_TEXT_BYTES], const Value *id)
{
    const size_t length = MIN(id->length, ID_TEXT_BYTES - 1);

    *put_bytes((uint8_t *)text, length > 0 ? id->text : "", length) = '\0';
}

Cursor ordering_flatten(OrderingContext *context, Cursor header, const FeedEvent *event)
{
    bytes_reset(&context->scratch);
    g_string_append_len(context->scratch, (const char *)header.at, (gssize)cursor_left(&header));
    flat_change_write(context->scratch, event, &context->place);
    return cursor_over(context->scratch->str, context->scratch->len);
}

bool ordering_is_in_fill(const OrderingContext *context, uint64_t commit_scn)
{
    return commit_scn != 0 && commit_scn <= context->feed->after_scn;
}

bool ordering_may_be_forgotten(const OrderingContext *context, uint64_t scn)
{
    return scn != 0 && scn <= history_forgotten(context->history)->transaction_scn;
}

bool ordering_is_old(const OrderingContext *context, uint64_t commit_scn)
{
    /* Transactions can share an SCN, so more may still come at the highest. */
    return ordering_is_in_fill(context, commit_scn) ||
           (ordering_may_be_forgotten(context, commit_scn) && commit_scn < history_highest_scn(context->history));
}

void ordering_remember_dropped(OrderingContext *context, uint64_t hash, uint64_t scn)
{
    /* One that has left the history would push out a newer one. */
    if (!ordering_may_be_forgotten(context, scn)) {
        history_add(context->history, (HistoryEntry){hash, scn, HISTORY_UNCOUNTED, 0});
    }
}

bool ordering_check_partition(OrderingContext *context, GError **error)
{
    char **name = &context->partition->name;

    if (context->feed->kafka == NULL || strcmp(*name, context->place.stream) == 0) {
        return true;
    }
    if (**name == '\0') {
        message_take_text(name, g_strdup(context->place.stream));
        return true;
    }
    error_set(error, ERROR_PROBLEM, "the order of transactions is unknown, because others have ended in %s", *name);
    if (context->feed->format == PB__FEED_FORMAT__DEBEZIUM) {
        error_hint(error, "feed.kafka.topics must have one transaction topic, and that must have one partition");
    } else {
        error_hint(error, "send all tables to one topic with one partition, and put only that in feed.kafka.topics");
    }
    return error_hint(error, "use a topic with a new name for that; then fill the copy again, and set feed.after_scn");
}

bool ordering_is_skipped(OrderingContext *context, uint64_t hash, GError **error)
{
    /* The record may be read again while the operator skips another, so the history keeps the decision. */
    const HistoryEntry decision = {.hash = ~hash, .change_count = HISTORY_SINGLE};

    if (hash == context->skip_hash && history_find(context->history, decision.hash) == NULL) {
        history_add(context->history, decision);
    }
    if (history_find(context->history, decision.hash) != NULL) {
        log_error(context->who, "skipped, as the operator asked", *error);
        g_clear_error(error);
        return true;
    }
    context->failed_hash = hash;
    return false;
}

bool ordering_skips_gap(OrderingContext *context, uint64_t hash, GError **error)
{
    if (ordering_is_skipped(context, hash, error)) {
        return true;
    }
    error_hint(error, "if the records are lost, fill the copy again as of a later SCN, and set feed.after_scn to it");
    return error_hint(error, "to go on without this transaction, and lose its changes, use trailhub skip");
}
