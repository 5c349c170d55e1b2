#include "cli/inspect/local_trails.h"
#include "cli/inspect/trail_entry.h"
#include "plan/table.h"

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
