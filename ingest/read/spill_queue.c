#include "ingest/read/spill_queue.h"

enum {
    QUEUE_PAGE_BYTES = 32 << 10
};

void spill_queue_init(SpillQueue *queue, SpillMap *map)
{
    const uint64_t page = spill_map_reserve_keys(map);

    *queue = (SpillQueue){
        .map = map, .head = g_string_new(NULL), .tail = g_string_new(NULL), .first_page = page, .end_page = page};
}

void spill_queue_clear(SpillQueue *queue)
{
    g_string_free(queue->head, TRUE);
    g_string_free(queue->tail, TRUE);
}

void spill_queue_push(SpillQueue *queue, const void *item, size_t length)
{
    if (queue->tail->len >= QUEUE_PAGE_BYTES) {
        spill_map_add(queue->map, queue->end_page++, cursor_over(queue->tail->str, queue->tail->len));
        bytes_reset(&queue->tail);
    }
    uint8_t *at = bytes_reserve(queue->tail, VARINT_MAX_BYTES + length);
    bytes_advance(queue->tail, put_bytes(put_varint(at, length), item, length));
    queue->length++;
}

static void refill_head(SpillQueue *queue)
{
    bytes_reset(&queue->head);
    queue->head_offset = 0;
    if (queue->first_page == queue->end_page) {
        GString *empty = queue->head;
        queue->head = queue->tail;
        queue->tail = empty;
        return;
    }
    size_t length = 0;
    const char *page = spill_map_find(queue->map, queue->first_page, &length);
    if (page != NULL) {
        g_string_append_len(queue->head, page, (gssize)length);
        spill_map_remove(queue->map, queue->first_page++);
    }
}

Cursor spill_queue_peek(SpillQueue *queue)
{
    if (queue->head_offset == queue->head->len && queue->length > 0) {
        refill_head(queue);
    }
    Cursor items = cursor_over(queue->head->str + queue->head_offset, queue->head->len - queue->head_offset);
    return cursor_take(&items, cursor_varint(&items));
}

bool spill_queue_peek_into(SpillQueue *queue, void *item, size_t length)
{
    const Cursor oldest = spill_queue_peek(queue);

    if (!oldest.failed) {
        memcpy(item, oldest.at, length);
    }
    return !oldest.failed;
}

Cursor spill_queue_pop(SpillQueue *queue)
{
    const Cursor oldest = spill_queue_peek(queue);

    if (!oldest.failed) {
        queue->head_offset = (size_t)((const char *)oldest.end - queue->head->str);
        queue->length--;
    }
    return oldest;
}
