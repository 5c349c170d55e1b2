#include "base/text.h"
#include "cli/common/value_text.h"
#include "cli/inspect/local_trails.h"
#include "plan/table.h"
#include "trail/dump_reader.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

typedef struct {
    bool is_json;
    const TableName *table; /* NULL for all */
    bool has_plan;
    bool knows_table;
    uint64_t heading_sequence;
    unsigned damage_count;
} Dump;

static bool read_bound(const char *option, const char *text, DumpBound *bound, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(text != NULL ? text : "", "/", 2);
    guint64 high = 0;
    guint64 low = 0;

    if (text == NULL) {
        *bound = (DumpBound){0};
    } else if (g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &low, NULL)) {
        *bound = (DumpBound){low, BOUND_SEQUENCE};
    } else if (g_strv_length(halves) == 2 && g_ascii_string_to_unsigned(halves[0], 16, 0, UINT32_MAX, &high, NULL) &&
               g_ascii_string_to_unsigned(halves[1], 16, 0, UINT32_MAX, &low, NULL)) {
        *bound = (DumpBound){high << 32 | low, BOUND_LSN};
    } else {
        return error_set(error, ERROR_CONFIG, "%s takes an LSN such as 0/16B3748, or a sequence number, not \"%s\"",
                         option, text);
    }
    return true;
}

/* An LSN and a sequence number cannot be compared without the trail. */
static bool read_range(const Invocation *invocation, DumpBound *from, DumpBound *to, GError **error)
{
    return read_bound("--from", invocation->from, from, error) && read_bound("--to", invocation->to, to, error) &&
           (from->kind != to->kind || from->value <= to->value ||
            error_set(error, ERROR_CONFIG, "--from %s is after --to %s", invocation->from, invocation->to));
}

static bool is_named(const TableName *wanted, const char *schema, const char *name)
{
    return strcmp(wanted->schema, schema) == 0 && (wanted->name == NULL || strcmp(wanted->name, name) == 0);
}

/* In a spoke's trail, a table matches by its name on the target or on the source. */
static bool is_wanted(const TableName *wanted, const Pb__Table *table)
{
    const Pb__Alias source = table_source(table);

    return is_named(wanted, table->schema, table->name) || is_named(wanted, source.schema, source.name);
}

static void on_plan(void *context, const Pb__Plan *plan)
{
    Dump *dump = context;

    dump->has_plan = true;
    for (size_t i = 0; dump->table != NULL && !dump->knows_table && i < plan->n_tables; i++) {
        dump->knows_table = is_wanted(dump->table, plan->tables[i]);
    }
}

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
        [RECORD_TABLE_ABORT] = "table_abort",
        [RECORD_KEPT_ROWS] = "kept_rows",
        [RECORD_BUCKET_SUMS] = "bucket_sums",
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

static json_t *entry_json(const DumpEntry *entry)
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

/* The line before the entries of one transaction. */
static void entry_append_heading(GString *text, const Position *position)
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

static void entry_append_line(GString *text, const json_t *entry)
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

static bool is_shown(const Dump *dump, const DumpEntry *entry)
{
    if (entry->kind != ENTRY_RECORD) {
        return true;
    }
    return dump->table != NULL ? entry->table != NULL && is_wanted(dump->table, entry->table)
                               : entry->record->kind != RECORD_BEGIN;
}

static bool on_entry(void *context, const DumpEntry *entry)
{
    Dump *dump = context;

    if (!is_shown(dump, entry)) {
        return true;
    }
    g_autoptr(json_t) object = entry_json(entry);
    if (dump->is_json) {
        return json_dumpf(object, stdout, JSON_COMPACT) == 0 && putchar('\n') != EOF;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    if (entry->position.sequence != dump->heading_sequence) {
        dump->heading_sequence = entry->position.sequence;
        entry_append_heading(text, &entry->position);
    }
    entry_append_line(text, object);
    return fputs(text->str, stdout) != EOF;
}

static void on_damage(void *context, const GError *damage)
{
    ((Dump *)context)->damage_count++;
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s\n", damage->message);
}

static bool check_result(const Dump *dump, const char *table, GError **error)
{
    if (ferror(stdout) != 0) {
        return error_from_errno(error, "cannot write the output");
    }
    if (dump->damage_count > 0) {
        error_set(error, ERROR_PROBLEM,
                  "the trail is damaged in %u place%s, and the rest of each damaged segment is not shown",
                  dump->damage_count, dump->damage_count == 1 ? "" : "s");
        return error_hint(
            error, "when a role finds damage in its own trail, it drops that part, and the tables are copied again");
    }
    if (dump->table != NULL && dump->has_plan && !dump->knows_table) {
        error_set(error, ERROR_CONFIG, "this part of the trail has no table %s", table);
        return error_hint(error, "write it as in SQL, with double quotes if it has capitals");
    }
    return true;
}

bool command_trail_dump(const Invocation *invocation, GError **error)
{
    g_auto(TableName) table = {0};
    Dump dump = {invocation->json, .table = invocation->table != NULL ? &table : NULL};
    DumpBound from = {0};
    DumpBound to = {0};

    if (!read_range(invocation, &from, &to, error) ||
        (invocation->table != NULL && !table_name_parse(invocation->table, &table, error))) {
        return false;
    }
    g_autofree char *path = local_trails_find(invocation, error);
    g_autoptr(DumpReader) reader = path != NULL ? dump_reader_open(path, error) : NULL;
    if (reader == NULL) {
        return false;
    }
    if (dump_reader_segments(reader) == 0) {
        error_set(error, ERROR_PROBLEM, "%s has no segments", path);
        return error_hint(error, "a trail's directory holds files such as 000000000001.trail");
    }
    /* So that `| head` ends it silently. */
    (void)signal(SIGPIPE, SIG_DFL);
    dump_reader_walk(reader, from, to, &(DumpVisitor){on_entry, on_plan, on_damage, &dump});
    return check_result(&dump, invocation->table, error);
}
