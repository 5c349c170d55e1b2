#include "import/parse/parameters.h"

#include "config/agent_name.h"
#include "import/parse/excluded_changes.h"
#include "import/parse/keywords.h"
#include "import/parse/statements.h"

#include <string.h>

typedef struct {
    Importer *importer;
    const PrmGlobals *globals;
    QuoteStyle quotes; /* as the whole file suggests */
    GPtrArray *processes;
    PrmProcess *process; /* without a name before EXTRACT or REPLICAT */
    PrmContext context;
    const char *host;
    const char *login; /* the user or the alias; never shown */
    GArray *unused;    /* the keyword of each REPERROR and switch that no TABLE or MAP has followed yet */
    GError **error;
} ParameterReader;

/* `at` is after the keyword. */
typedef bool ParameterFunction(ParameterReader *reader, const PrmToken *keyword, const PrmToken *at);

static const char *take_lower(const ParameterReader *reader, const PrmToken **at)
{
    Arena *arena = reader->importer->arena;

    return arena_text(arena, g_ascii_strdown(prm_take_text(arena, at), -1));
}

/* The token after the first of these words, or the PRM_END. */
static const PrmToken *find_after(const PrmToken *at, const char *words)
{
    while (at->kind != PRM_END && !prm_take(&at, words)) {
        at++;
    }
    return at;
}

static bool has_word(const PrmToken *at, const char *words)
{
    while (at->kind != PRM_END && !prm_is(at, words)) {
        at++;
    }
    return at->kind != PRM_END;
}

static PrmStage *last_stage(const ParameterReader *reader)
{
    return reader->process->stages->pdata[reader->process->stages->len - 1];
}

static void begin_process(ParameterReader *reader)
{
    reader->process = prm_process_new(reader->importer->arena, NULL, (PrmPlace){0});
    reader->process->excludes_only_wildcards = reader->globals->excludes_only_wildcards;
    reader->context = (PrmContext){.catalog = "*", .quotes = reader->quotes};
    reader->host = "";
    reader->login = NULL;
}

static void end_process(ParameterReader *reader)
{
    for (guint i = 0; i < reader->unused->len; i++) {
        const PrmToken *keyword = &g_array_index(reader->unused, PrmToken, i);

        importer_drop(reader->importer, keyword->place, prm_keyword(reader->importer->arena, keyword),
                      "it applies to the TABLE and MAP statements after it, and there are none");
    }
    g_array_set_size(reader->unused, 0);
}

static bool read_name(ParameterReader *reader, const PrmToken *keyword, const PrmToken *at)
{
    if (reader->process->name != NULL) {
        end_process(reader);
        begin_process(reader);
    }
    PrmProcess *process = reader->process;
    process->name = take_lower(reader, &at);
    process->place = keyword->place;
    process->is_replicat = prm_is(keyword, "REPLICAT");
    g_ptr_array_add(reader->processes, process);
    /* A spoke's name cannot have all the signs that GoldenGate allows. */
    g_strdelimit((char *)process->name, "$#", '_');
    return agent_name_is_valid(process->name, SOURCE_NAME_MAX_BYTES) ||
           place_error(reader->error, keyword->place, "expected a name of up to %d letters, digits and underscores",
                       SOURCE_NAME_MAX_BYTES);
}

const char *trail_short_name(Arena *arena, const char *path)
{
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(path, -1), "\\", '/');

    return arena_text(arena, g_path_get_basename(plain));
}

static bool read_trail(ParameterReader *reader, const PrmToken *keyword, const PrmToken *at)
{
    Arena *arena = reader->importer->arena;
    PrmStage *stage = last_stage(reader);
    const char *trail = trail_short_name(arena, prm_take_text(arena, &at));

    if (reader->process->is_replicat || prm_is(keyword, "EXTTRAILSOURCE")) {
        texts_add_once(reader->process->inputs, trail);
    } else {
        stage = stage->trail[0] != '\0' ? prm_process_add_stage(arena, reader->process) : stage;
        stage->trail = trail;
        stage->is_remote = prm_is(keyword, "RMTTRAIL RMTFILE");
        stage->host = stage->is_remote ? reader->host : "";
    }
    importer_drop(reader->importer, keyword->place, prm_keyword(arena, keyword),
                  "trailhub keeps its own trails, under data_dir");
    return true;
}

static bool read_selection(ParameterReader *reader, const PrmToken *keyword, const PrmToken *at)
{
    PrmProcess *process = reader->process;
    PrmSelection *selection = prm_selection_parse(reader->importer, at - 1, &reader->context, reader->error);

    if (selection == NULL) {
        return false;
    }
    g_array_set_size(reader->unused, 0);
    if (selection->is_for_exceptions) {
        importer_drop(reader->importer, keyword->place, "MAP with EXCEPTIONSONLY",
                      "the table trailhub.discards takes the place of an exceptions table");
    } else if (process->is_replicat == prm_is(keyword, "MAP") || selection->obstacle.reason != NULL) {
        if (last_stage(reader)->selections->len == 0) {
            process->policy = prm_switches_policy(&reader->context.switches);
        }
        process->workers = MAX(process->workers, selection->threads);
        prm_stage_add(reader->importer->arena, last_stage(reader), selection);
    } else {
        importer_drop(reader->importer, keyword->place, selection->keyword,
                      process->is_replicat ? "a Replicat takes rows only with MAP"
                                           : "an Extract takes rows only with TABLE");
    }
    return true;
}

/* SCHEMAEXCLUDE and CATALOGEXCLUDE name fewer parts, so those move to the front. */
static PrmName widen_exclusion(const PrmToken *keyword, PrmName name)
{
    if (prm_is(keyword, "SCHEMAEXCLUDE")) {
        return (PrmName){g_str_equal(name.schema, "*") ? name.catalog : name.schema, name.table, "*"};
    }
    return prm_is(keyword, "CATALOGEXCLUDE") ? (PrmName){name.table, "*", "*"} : name;
}

static bool read_pattern(ParameterReader *reader, const PrmToken *keyword, const PrmToken *at)
{
    Arena *arena = reader->importer->arena;
    const PrmStage *stage = last_stage(reader);

    do {
        PrmPattern *pattern = ARENA_ARRAY(arena, PrmPattern, 1);

        if (!prm_name_take(arena, &at, reader->context.catalog, &pattern->name, reader->error)) {
            return false;
        }
        *pattern = (PrmPattern){widen_exclusion(keyword, pattern->name), keyword->place,
                                stage->trail[0] != '\0' ? stage : NULL};
        g_ptr_array_add(prm_is(keyword, "SEQUENCE") ? reader->process->sequences : reader->process->exclusions,
                        pattern);
        (void)prm_take(&at, ",");
    } while (at->kind != PRM_END && !prm_is(at, "NORENAME TARGET"));
    return true;
}

static bool read_catalog(ParameterReader *reader, const PrmToken *keyword, const PrmToken *at)
{
    reader->context.catalog = prm_is(keyword, "NOSOURCECATALOG") ? "*" : prm_part_take(reader->importer->arena, &at);
    return reader->context.catalog != NULL || prm_expected(at, "the name of a container", reader->error);
}

static bool read_reperror(ParameterReader *reader, const PrmToken *keyword, const PrmToken *at)
{
    g_array_append_vals(reader->unused, keyword, 1);
    return prm_policy_take(reader->importer, &at, &reader->context.switches.reperror, reader->error);
}

static bool read_ddl(ParameterReader *reader, const PrmToken *keyword, const PrmToken *at)
{
    const bool refuses_all = prm_is(at, "EXCLUDE") && prm_is(at + 1, "ALL") && at[2].kind == PRM_END;

    reader->process->ddl = refuses_all ? PRM_DDL_REFUSED : PRM_DDL_APPLIED;
    if (!refuses_all && has_word(at, "EXCLUDE OPTYPE OBJTYPE OBJNAME INSTR UNMAPPED OTHER ALL")) {
        importer_drop(reader->importer, keyword->place, "the options of DDL",
                      "a spoke follows the changes to its own tables, or with `ddl: stop` waits for you at each");
    }
    return true;
}

static bool read_parallelism(ParameterReader *reader, const PrmToken *keyword, const PrmToken *at)
{
    const int count = prm_take_number(&at);

    (void)keyword;
    reader->process->workers = MAX(reader->process->workers, count);
    return count >= 0 || prm_expected(at, "a number", reader->error);
}

static bool read_flag(ParameterReader *reader, const PrmToken *keyword, const PrmToken *at)
{
    if (prm_is(keyword, "USEANSISQLQUOTES NOUSEANSISQLQUOTES")) {
        reader->context.quotes = prm_is(keyword, "USEANSISQLQUOTES") ? QUOTES_NAME : QUOTES_STRING;
    } else if (prm_is(keyword, "EXCLUDEWILDCARDOBJECTSONLY")) {
        reader->process->excludes_only_wildcards = true;
    } else {
        at = find_after(at, "GROUP");
        reader->process->is_initial_load = true;
        reader->process->load_task = at->kind != PRM_END ? take_lower(reader, &at) : reader->process->load_task;
    }
    return true;
}

static ParameterFunction *find_function(const PrmToken *token)
{
    static const struct {
        const char *keywords;
        ParameterFunction *read;
    } parameters[] = {
        {"TABLE MAP", read_selection},
        {"EXTRACT REPLICAT", read_name},
        {"EXTTRAIL EXTTRAILSOURCE EXTFILE RMTTRAIL RMTFILE", read_trail},
        {"SEQUENCE TABLEEXCLUDE MAPEXCLUDE SCHEMAEXCLUDE CATALOGEXCLUDE", read_pattern},
        {"SOURCECATALOG NOSOURCECATALOG", read_catalog},
        {"REPERROR", read_reperror},
        {"DDL", read_ddl},
        {"PARALLELISM APPLY_PARALLELISM MIN_APPLY_PARALLELISM MAX_APPLY_PARALLELISM", read_parallelism},
        {"USEANSISQLQUOTES NOUSEANSISQLQUOTES EXCLUDEWILDCARDOBJECTSONLY SOURCEISTABLE SPECIALRUN RMTTASK", read_flag},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++) {
        if (prm_is(token, parameters[i].keywords)) {
            return parameters[i].read;
        }
    }
    return NULL;
}

static bool is_parameter(const PrmToken *token)
{
    return find_function(token) != NULL || prm_is_switch(token) || prm_dropped_parameter(token) != NULL;
}

/* Parameters that are dropped still show how the processes are connected. */
static void learn_from(ParameterReader *reader, const PrmToken *keyword)
{
    PrmProcess *process = reader->process;
    const PrmToken *at = keyword + 1;

    process->passes_through |= prm_is(keyword, "PASSTHRU NOPASSTHRU");
    process->reads_redo |= prm_is(keyword, "TRANLOGOPTIONS THREADOPTIONS WARNLONGTRANS");
    if (prm_is(keyword, "RMTHOST")) {
        reader->host = take_lower(reader, &at);
    } else if (prm_is(keyword, "SOURCEDB TARGETDB")) {
        process->database = take_lower(reader, &at);
    } else if (prm_is(keyword, "USERID USERIDALIAS")) {
        const char *login = take_lower(reader, &at);
        const char *sign = strrchr(login, '@');

        process->database = sign != NULL ? sign + 1 : process->database;
        reader->login = arena_copy(reader->importer->arena, login, strcspn(login, "/@"));
    }
}

static void drop_parameter(ParameterReader *reader, const PrmToken *keyword, const PrmDropped *dropped)
{
    Importer *importer = reader->importer;
    const PrmToken *count = find_after(keyword, "PARALLELISM MAX_PARALLELISM");
    const PrmObstacle exclusion = prm_is(keyword, "TRANLOGOPTIONS EXCLUDETAG")
                                      ? excluded_changes_obstacle(importer->arena, keyword, reader->login)
                                      : (PrmObstacle){0};

    learn_from(reader, keyword);
    if (exclusion.reason != NULL) {
        reader->process->obstacle = exclusion;
    } else if (dropped->hint != NULL) {
        reader->process->obstacle = (PrmObstacle){dropped->reason, dropped->hint, keyword->place};
    } else if (prm_is(keyword, "DBOPTIONS") && count->kind != PRM_END) {
        for (; count->kind != PRM_END; count = find_after(count, "PARALLELISM MAX_PARALLELISM")) {
            const int workers = prm_take_number(&count);
            reader->process->workers = MAX(reader->process->workers, workers);
        }
        importer_drop(importer, keyword->place, "DBOPTIONS, but for its parallelism", dropped->reason);
    } else if (prm_is(keyword, "TARGETDB") && prm_is(keyword + 1, "LIBFILE")) {
        importer_drop(importer, keyword->place, "TARGETDB LIBFILE",
                      "a spoke writes to PostgreSQL; if this Replicat writes trailhub's feed, do not import it");
    } else if (prm_is(keyword, "TRANLOGOPTIONS") &&
               has_word(keyword, "EXCLUDEUSER EXCLUDETAG EXCLUDETRANS FILTERTABLE")) {
        importer_drop(importer, keyword->place, "TRANLOGOPTIONS",
                      "it excludes what GoldenGate itself writes to the source, and trailhub takes every change");
    } else {
        importer_drop(importer, keyword->place, prm_keyword(importer->arena, keyword), dropped->reason);
    }
}

static bool read_statement(ParameterReader *reader, const PrmToken *keyword)
{
    ParameterFunction *read = find_function(keyword);
    const PrmDropped *dropped = read == NULL ? prm_dropped_parameter(keyword) : NULL;
    const PrmToken *at = keyword;

    if (read != NULL) {
        return read(reader, keyword, keyword + 1);
    }
    if (prm_switch_take(reader->importer, &at, &reader->context.switches)) {
        g_array_append_vals(reader->unused, keyword, 1);
    } else if (dropped != NULL) {
        drop_parameter(reader, keyword, dropped);
    } else {
        g_autoptr(GError) problem = NULL;

        error_set(&problem, ERROR_PROBLEM, "trailhub does not know it, so it may choose rows or columns");
        error_hint(&problem, "if it does not, remove it");
        importer_leave_out(reader->importer, keyword->place, "this parameter", problem);
    }
    return true;
}

/* A file whose TABLE and MAP statements have strings in single quotes keeps double quotes for names. */
static QuoteStyle guess_quotes(const PrmToken *tokens)
{
    bool is_in_selection = false;

    for (const PrmToken *at = tokens; at->kind != PRM_END; at++) {
        is_in_selection = prm_is(at, "FILTER WHERE COLMAP") || (is_in_selection && !prm_is(at, "; SQLEXEC"));
        if (is_in_selection && at->kind == PRM_STRING) {
            return QUOTES_NAME;
        }
    }
    return QUOTES_UNKNOWN;
}

bool parameters_read(Importer *importer, const PrmToken *tokens, const PrmGlobals *globals, GPtrArray *processes,
                     GError **error)
{
    g_autoptr(GArray) unused = tokens_new();
    ParameterReader reader = {
        importer,  globals,          globals->quotes != QUOTES_UNKNOWN ? globals->quotes : guess_quotes(tokens),
        processes, .unused = unused, .error = error};

    begin_process(&reader);
    for (;;) {
        g_autoptr(GArray) statement = statement_take(&tokens, is_parameter, error);

        if (statement == NULL || statement->len == 0) {
            end_process(&reader);
            return statement != NULL;
        }
        if (!read_statement(&reader, (const PrmToken *)statement->data)) {
            return false;
        }
    }
}
