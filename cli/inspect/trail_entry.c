#include "cli/inspect/trail_entry.h"

#include "base/text.h"
#include "cli/common/value_text.h"
#include "cli/inspect/local_trails.h"

#include <inttypes.h>

static const char *kind_of(const DumpEntry *entry)
{
    static const char *const kinds[UINT8_MAX + 1] = {
        [RECORD_INSERT] = "insert",
        [RECORD_UPDATE] = "update",
        [RECORD_DELETE] = "delete",
        [RECORD_TRUNCATE] = "truncate",
        [RECORD_MARK] = "mark",
        [RECORD_CUT] = "cut",
        [RECORD_TABLE_CHANGE] = "schema_change",
        [RECORD_SEQUENCES] = "sequences",
        [RECORD_NEEDS_LOAD] = "needs_load",
        [RECORD_SNAPSHOT_START] = "snapshot_start",
        [RECORD_DEFINITION] = "definition",
        [RECORD_DIGEST] = "digest",
        [RECORD_SNAPSHOT_END] = "snapshot_end",
    };

    if (entry->kind != ENTRY_RECORD) {
        return entry->kind == ENTRY_GAP ? "gap" : "unfinished";
    }
    if (entry->record->kind == RECORD_MARK && record_read_mark(entry->record).token == 0) {
        return "heartbeat";
    }
    return kinds[entry->record->kind] != NULL ? kinds[entry->record->kind] : "unknown";
}

static json_t *detail_of_cut(const Pb__Cut *cut)
{
    const ProtobufCEnumValue *purpose =
        protobuf_c_enum_descriptor_get_value(&pb__purpose__descriptor, (int)cut->purpose);
    const bool has_snapshot = cut->snapshot != 0 && purpose != NULL;
    g_autofree char *word = g_strdelimit(g_ascii_strdown(has_snapshot ? purpose->name : "", -1), "_", ' ');

    return json_sprintf("describes %zu table%s%s%s", cut->plan->n_tables, cut->plan->n_tables == 1 ? "" : "s",
                        has_snapshot ? ", with a snapshot for a " : "", word);
}

/* NULL if there is none. */
static json_t *detail_of(const DumpEntry *entry)
{
    const Record *record = entry->record;

    if (entry->kind != ENTRY_RECORD) {
        return json_string(entry->kind == ENTRY_GAP ? "transactions before this one are missing from the trail"
                                                    : "the files end before this transaction does");
    }
    if (record->kind == RECORD_NEEDS_LOAD || (record->kind == RECORD_TRUNCATE && cursor_left(&record->body) > 0)) {
        return value_json(&(Value){(const char *)record->body.at, (uint32_t)cursor_left(&record->body), VALUE_TEXT},
                          "UTF8");
    }
    return entry->cut != NULL ? detail_of_cut(entry->cut) : NULL;
}

json_t *entry_json(const DumpEntry *entry)
{
    json_t *object = position_json(&entry->position);
    const bool has_rows = entry->table != NULL && entry->change != NULL;
    const bool has_new = has_rows && entry->record->kind != RECORD_DELETE;
    const bool has_old = has_rows && entry->record->kind != RECORD_INSERT;

    json_object_update_new(object, json_pack("{s:s, s:o*, s:o*, s:o*, s:o*}", "kind", kind_of(entry), "table",
                                             entry->table != NULL ? json_text(entry->table->label) : NULL, "old",
                                             has_old ? values_json(entry->table, entry->change->old_row) : NULL, "new",
                                             has_new ? values_json(entry->table, entry->change->new_row) : NULL,
                                             "detail", detail_of(entry)));
    return object;
}

void entry_append_heading(GString *text, const Position *position)
{
    g_autofree char *time = text_time(position->time_us, ' ');

    g_string_append_printf(text, LSN_FORMAT "  sequence %" PRIu64 "%s%s\n", LSN_ARGUMENTS(position->lsn),
                           position->sequence, position->time_us != 0 ? "  " : "", position->time_us != 0 ? time : "");
}

static void append_former_values(GString *line, json_t *old_row, const json_t *new_row)
{
    g_autoptr(json_t) former = json_object();

    for (void *each = json_object_iter(old_row); each != NULL; each = json_object_iter_next(old_row, each)) {
        if (!json_equal(json_object_iter_value(each), json_object_get(new_row, json_object_iter_key(each)))) {
            json_object_set(former, json_object_iter_key(each), json_object_iter_value(each));
        }
    }
    if (json_object_size(former) > 0) {
        g_string_append(line, "  (was ");
        values_append(line, former);
        g_string_append_c(line, ')');
    }
}

void entry_append_line(GString *text, const json_t *entry)
{
    json_t *old_row = json_object_get(entry, "old");
    json_t *new_row = json_object_get(entry, "new");
    g_autoptr(GString) line = g_string_ascii_up(g_string_new(json_text_at(entry, "kind")));

    if (json_text_at(entry, "table") != NULL) {
        g_string_append_printf(line, " %s", json_text_at(entry, "table"));
    }
    if (old_row != NULL || new_row != NULL) {
        values_append(g_string_append(line, "  "), new_row != NULL ? new_row : old_row);
    }
    if (old_row != NULL && new_row != NULL) {
        append_former_values(line, old_row, new_row);
    }
    if (json_text_at(entry, "detail") != NULL) {
        g_string_append_printf(line, "  %s", json_text_at(entry, "detail"));
    }
    text_append_line(text, "  %s", line->str);
}
