#include "import/resolve/entries.h"

#include "base/text.h"
#include "config/yaml/quote.h"
#include "import/resolve/candidates.h"
#include "import/resolve/outcome.h"
#include "routing/parse/syntax.h"

/* What is kept of a candidate's outcome. */
typedef struct {
    const ImportedSource *source;
    const PrmName *candidate;
    PrmName name;       /* with * for a wildcard */
    const char *digest; /* of the outcome's summary; NULL if no site gets it */
    GError *problem;
    PrmPlace place;
} TableVerdict;

typedef struct {
    Importer *importer;
    const GPtrArray *sites;
    SpokeVars *vars;
    GHashTable *by_target; /* verdicts, by the table that they fill */
} EntryMaker;

/* Takes over `*problem`. */
static void refuse(const EntryMaker *maker, TableVerdict *verdict, GError **problem)
{
    if (verdict->problem == NULL) {
        verdict->problem = arena_adopt(maker->importer->arena, g_steal_pointer(problem), (GDestroyNotify)g_error_free);
    }
}

static bool check_target(const TableVerdict *verdict, const PrmName *target, GError **error)
{
    if (!prm_part_is_exact(verdict->name.table) && !g_str_equal(target->table, verdict->name.table)) {
        error_set(error, ERROR_PROBLEM,
                  "TARGET renames the tables of a wildcard, and trailhub can change only their schema");
        return error_hint(error, "list these tables by name in your copy of the file");
    }
    if (g_str_equal(target->schema, "trailhub") || g_str_equal(target->schema, "information_schema") ||
        g_str_has_prefix(target->schema, "pg_")) {
        error_set(error, ERROR_PROBLEM, "the schema %s is reserved on a target", target->schema);
        return error_hint(error, "choose another schema in TARGET");
    }
    return prm_name_check(target, error);
}

static void refuse_shared_target(const EntryMaker *maker, TableVerdict *verdict, const TableVerdict *other)
{
    g_autoptr(GError) problem = NULL;

    error_set(&problem, ERROR_PROBLEM, "%s of %s has the same target, and each table of a target has only one source",
              prm_name_spelling(maker->importer->arena, &other->name), other->source->name);
    error_hint(&problem, "give each its own TARGET, and join them with a view on the target");
    refuse(maker, verdict, &problem);
}

/* Two wildcards may share a schema on the target, unless they are likely to have the same tables. */
static void claim_target(const EntryMaker *maker, TableVerdict *verdict, const PrmName *target)
{
    const char *key = arena_format(maker->importer->arena, "%s\n%s\n%s", target->schema, target->table,
                                   prm_part_is_exact(target->table) ? "" : verdict->name.schema);
    TableVerdict *other = g_hash_table_lookup(maker->by_target, key);

    if (other != NULL) {
        refuse_shared_target(maker, verdict, other);
        refuse_shared_target(maker, other, verdict);
    } else {
        g_hash_table_insert(maker->by_target, (void *)key, verdict);
    }
}

static TableVerdict *judge(const EntryMaker *maker, const ImportedSource *source, const PrmName *candidate)
{
    Arena *arena = maker->importer->arena;
    g_autoptr(Arena) scratch = arena_new();
    const TableOutcome outcome = outcome_find(maker->importer, scratch, maker->sites, source->routes, candidate);
    TableVerdict *verdict = ARENA_ARRAY(arena, TableVerdict, 1);
    g_autoptr(GError) problem = NULL;

    *verdict = (TableVerdict){source, candidate, candidate_pattern(arena, candidate), NULL, NULL, {0}};
    if (outcome.shared == NULL) {
        return verdict;
    }
    for (guint i = 0; i < outcome.selections->len; i++) {
        ((PrmSelection *)outcome.selections->pdata[i])->is_used = true;
    }
    const PrmName target = candidate_pattern(scratch, &outcome.shared->layout.target);
    verdict->digest = arena_text(arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, outcome.summary, -1));
    verdict->place = outcome.shared->place;
    if (outcome.shared->problem != NULL) {
        error_copy(&problem, outcome.shared->problem);
    } else if (prm_name_check(&verdict->name, &problem) && check_target(verdict, &target, &problem)) {
        claim_target(maker, verdict, &target);
        return verdict;
    } else if (!prm_name_is_exact(&verdict->name)) {
        verdict->place = ((const PrmSelection *)outcome.selections->pdata[0])->place;
    }
    refuse(maker, verdict, &problem);
    return verdict;
}

static const char *column_list(Arena *arena, const GPtrArray *columns)
{
    GPtrArray *items = arena_list(arena);

    for (guint i = 0; i < columns->len; i++) {
        g_ptr_array_add(items, arena_text(arena, quote_yaml_item(prm_column_spelling(arena, columns->pdata[i]))));
    }
    return arena_format(arena, "[%s]", arena_join(arena, items, ", "));
}

static void add_line(const EntryMaker *maker, ImportedEntry *entry, const char *key, const char *value)
{
    if (value != NULL) {
        g_ptr_array_add(entry->lines, (void *)arena_format(maker->importer->arena, "%s: %s", key, value));
    }
}

static void add_layout(const EntryMaker *maker, Arena *scratch, ImportedEntry *entry, const TableLayout *layout)
{
    const PrmName target = candidate_pattern(scratch, &layout->target);
    const char *spelling = prm_name_spelling(scratch, &target);

    add_line(maker, entry, "target",
             g_str_equal(spelling, entry->name) ? NULL : arena_text(scratch, quote_yaml_scalar(spelling)));
    add_line(maker, entry, "columns", layout->columns != NULL ? column_list(scratch, layout->columns) : NULL);
    add_line(maker, entry, "exclude", layout->excluded != NULL ? column_list(scratch, layout->excluded) : NULL);
    if (layout->map->len > 0) {
        g_ptr_array_add(entry->lines, "map:");
    }
    for (guint i = 0; i < layout->map->len; i++) {
        const ImportedColumn *column = layout->map->pdata[i];
        g_autofree char *name = quote_yaml_item(prm_column_spelling(scratch, column->column));
        g_autofree char *sql = quote_yaml_sql(column->sql);

        add_line(maker, entry, arena_format(scratch, "  %s", name), sql);
    }
}

static const char *list_places(Arena *arena, const GPtrArray *selections)
{
    g_autoptr(Arena) scratch = arena_new();
    GPtrArray *places = arena_list(scratch);
    GHashTable *known = arena_table(scratch);

    for (guint i = 0; i < selections->len; i++) {
        const PrmSelection *selection = selections->pdata[i];
        const char *place = arena_format(scratch, "%s:%u", selection->place.file, selection->place.line);

        if (selection->keyword != NULL && g_hash_table_add(known, (void *)place)) {
            g_ptr_array_add(places, (void *)place);
        }
    }
    return arena_format(arena, "From %s", arena_text(scratch, text_list(places, TEXT_LIST_BRIEF)));
}

/* Sets the verdict's problem if the rule turns out to be too large. */
static void fill_entry(const EntryMaker *maker, TableVerdict *verdict, ImportedEntry *entry)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GError) problem = NULL;
    const TableOutcome outcome =
        outcome_find(maker->importer, scratch, maker->sites, verdict->source->routes, verdict->candidate);
    const Sql rule = shared_rule_make(maker->vars, outcome.rules);

    if (syntax_parse(scratch, rule.text, NULL) == NULL) {
        error_set(&problem, ERROR_PROBLEM, "its filters together are too large or too deep for a rule");
        refuse(maker, verdict, &problem);
        return;
    }
    entry->comment = list_places(maker->importer->arena, outcome.selections);
    entry->lines = arena_list(maker->importer->arena);
    add_line(maker, entry, "where", sql_equal(rule, SQL_TRUE) ? NULL : arena_text(scratch, quote_yaml_sql(rule.text)));
    add_line(maker, entry, "key", outcome.shared->key != NULL ? column_list(scratch, outcome.shared->key) : NULL);
    add_layout(maker, scratch, entry, &outcome.shared->layout);
    add_line(maker, entry, "on_error", prm_policy_yaml(scratch, &outcome.policy));
    if (outcome.absent->len > 0) {
        importer_note(maker->importer, verdict->place, "%s does not go to %s, so it will be an empty table there",
                      entry->name, arena_text(scratch, text_list(outcome.absent, TEXT_LIST_BRIEF)));
    }
}

/* `wildcard` is the verdict for the rest of the schema, if that has an entry. */
static void add_entry(const EntryMaker *maker, TableVerdict *verdict, const TableVerdict *wildcard)
{
    Arena *arena = maker->importer->arena;
    ImportedEntry *entry = ARENA_ARRAY(arena, ImportedEntry, 1);

    entry->name = prm_name_spelling(arena, &verdict->name);
    entry->comment = "Excluded, or mapped by no Replicat";
    if (verdict->problem == NULL && verdict->digest != NULL) {
        fill_entry(maker, verdict, entry);
    }
    if (verdict->problem != NULL) {
        g_auto(GStrv) lines = error_split(verdict->problem->message);

        importer_leave_out(maker->importer, verdict->place, entry->name, verdict->problem);
        entry->comment = arena_format(arena, "LEFT OUT %s: %s:%u: %s", entry->name, verdict->place.file,
                                      verdict->place.line, lines[0]);
    }
    if (entry->lines == NULL && wildcard != NULL && prm_name_is_exact(&verdict->name) &&
        prm_name_check(&verdict->name, NULL)) {
        entry->lines = arena_list(arena);
        add_line(maker, entry, "skip", "true");
    }
    if (entry->lines != NULL || verdict->problem != NULL) {
        g_ptr_array_add(verdict->source->entries, entry);
    }
}

static bool is_schema_wildcard(const TableVerdict *verdict)
{
    return g_str_equal(verdict->name.table, "*");
}

/* `schema.*` would also take the tables that a narrower wildcard treats in another way. */
static void check_part_of_wildcard(const EntryMaker *maker, TableVerdict *wildcard, TableVerdict *part)
{
    g_autoptr(GError) problem = NULL;

    if (g_strcmp0(part->digest, wildcard->digest) == 0) {
        part->digest = NULL;
        part->problem = NULL;
    } else {
        error_set(&problem, ERROR_PROBLEM, "%s is %s, and trailhub's wildcards stand for a whole schema",
                  prm_name_spelling(maker->importer->arena, &part->name),
                  part->digest == NULL ? "excluded" : "mapped in another way");
        error_hint(&problem, "list those tables by name in your copy of the file");
        refuse(maker, wildcard, &problem);
    }
}

static void add_entries(const EntryMaker *maker, const GPtrArray *verdicts)
{
    GHashTable *wildcards = arena_table(maker->importer->arena);

    for (guint i = 0; i < verdicts->len; i++) {
        TableVerdict *verdict = verdicts->pdata[i];

        if (is_schema_wildcard(verdict) && verdict->digest != NULL) {
            g_hash_table_insert(wildcards, (void *)verdict->name.schema, verdict);
        }
    }
    for (guint i = 0; i < verdicts->len; i++) {
        TableVerdict *verdict = verdicts->pdata[i];
        TableVerdict *wildcard = g_hash_table_lookup(wildcards, verdict->name.schema);

        if (wildcard != NULL && verdict != wildcard && !prm_part_is_exact(verdict->name.table)) {
            check_part_of_wildcard(maker, wildcard, verdict);
        }
    }
    /* A wildcard comes first, because the entries after it depend on whether it could be made. */
    for (guint i = 0; i < verdicts->len; i++) {
        if (is_schema_wildcard(verdicts->pdata[i])) {
            add_entry(maker, verdicts->pdata[i], NULL);
        }
    }
    for (guint i = 0; i < verdicts->len; i++) {
        TableVerdict *verdict = verdicts->pdata[i];
        const TableVerdict *wildcard = g_hash_table_lookup(wildcards, verdict->name.schema);

        wildcard = wildcard != NULL && wildcard->problem == NULL ? wildcard : NULL;
        if (!is_schema_wildcard(verdict) &&
            (wildcard == NULL || verdict->problem != NULL || g_strcmp0(verdict->digest, wildcard->digest) != 0)) {
            add_entry(maker, verdict, wildcard);
        }
    }
}

void entries_make(Importer *importer, const GPtrArray *sources, const GPtrArray *sites, SpokeVars *vars)
{
    const EntryMaker maker = {importer, sites, vars, arena_table(importer->arena)};
    GPtrArray *lists = arena_list(importer->arena);

    for (guint i = 0; i < sources->len; i++) {
        const ImportedSource *source = sources->pdata[i];
        GPtrArray *verdicts = arena_list(importer->arena);

        for (guint k = 0; k < source->candidates->len; k++) {
            const PrmPattern *sequence = source_find_sequence(source, source->candidates->pdata[k]);

            if (sequence == NULL || !prm_name_is_exact(&sequence->name)) {
                g_ptr_array_add(verdicts, judge(&maker, source, source->candidates->pdata[k]));
            }
        }
        g_ptr_array_add(lists, verdicts);
    }
    for (guint i = 0; i < lists->len; i++) {
        add_entries(&maker, lists->pdata[i]);
    }
}
