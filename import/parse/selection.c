#include "import/parse/selection.h"

#include "import/parse/keywords.h"

typedef struct {
    Importer *importer;
    PrmSelection *selection;
    const PrmToken *at;
    QuoteStyle quotes;
    GError **error;
} ClauseParser;

static bool expect(ClauseParser *parser, const char *symbol, const char *what)
{
    return prm_take(&parser->at, symbol) || prm_expected(parser->at, what, parser->error);
}

static void skip_parentheses(const PrmToken **at)
{
    for (int depth = prm_take(at, "("); depth > 0 && (*at)->kind != PRM_END; ++*at) {
        depth += prm_is(*at, "(") - prm_is(*at, ")");
    }
}

static bool take_columns(ClauseParser *parser, GPtrArray **columns)
{
    *columns = *columns != NULL ? *columns : arena_list(parser->importer->arena);
    if (!expect(parser, "(", "a list of columns in parentheses")) {
        return false;
    }
    do {
        const char *column = prm_column_take(parser->importer->arena, &parser->at);

        if (column == NULL) {
            return prm_expected(parser->at, "the name of a column", parser->error);
        }
        texts_add_once(*columns, column);
        (void)prm_take(&parser->at, ",");
    } while (!prm_take(&parser->at, ")"));
    return true;
}

static bool take_target(ClauseParser *parser)
{
    const PrmToken *first = parser->at;
    PrmName *target = &parser->selection->target;

    if (!prm_name_take(parser->importer->arena, &parser->at, "*", target, parser->error)) {
        return false;
    }
    if (parser->at == first + 1 && prm_part_is_exact(target->table)) {
        parser->selection->obstacle = (PrmObstacle){"its TARGET has no schema", "write SCHEMA.TABLE", first->place};
    }
    return true;
}

/* Moves past ON INSERT, IGNORE DELETE and their like. */
static bool take_changes(ClauseParser *parser, PrmChanges *on, PrmChanges *ignored)
{
    const PrmToken *at = parser->at;

    if (!prm_is(at, "ON IGNORE") || !prm_is(at + 1, "INSERT UPDATE DELETE")) {
        return false;
    }
    *(prm_is(at, "ON") ? on : ignored) |= prm_is(at + 1, "INSERT")   ? PRM_INSERT
                                          : prm_is(at + 1, "UPDATE") ? PRM_UPDATE
                                                                     : PRM_DELETE;
    parser->at += 2;
    return true;
}

static bool take_filter(ClauseParser *parser, QuoteStyle quotes)
{
    PrmFilter *filter = ARENA_ARRAY(parser->importer->arena, PrmFilter, 1);
    PrmChanges on = 0;
    PrmChanges ignored = 0;

    filter->place = parser->at->place;
    if (!expect(parser, "(", "a condition in parentheses")) {
        return false;
    }
    while (filter->formula == NULL || !prm_take(&parser->at, ")")) {
        if (prm_is(parser->at, "RAISEERROR")) {
            parser->selection->obstacle = (PrmObstacle){"RAISEERROR turns rows into errors",
                                                        "if the rows should only stay away, remove it", filter->place};
            return true;
        }
        if (prm_take(&parser->at, ",") || take_changes(parser, &on, &ignored)) {
            continue;
        }
        if (filter->formula != NULL) {
            return prm_expected(parser->at, "an operator or a closing parenthesis", parser->error);
        }
        filter->formula = formula_take(parser->importer, &parser->at, quotes, parser->error);
        if (filter->formula == NULL) {
            return false;
        }
    }
    filter->changes = (on != 0 ? on : PRM_EVERY_CHANGE) & ~ignored;
    g_ptr_array_add(parser->selection->filters, filter);
    return true;
}

/* Whether the double quotes in `COLUMN = ...` are for names, in a file that does not say. */
static bool quotes_names(const PrmToken *column)
{
    return column->kind == PRM_QUOTED || (column->kind == PRM_WORD && prm_is(column + 1, "=") &&
                                          column[2].kind == PRM_QUOTED && word_is_among(column[2].text, column->text));
}

static bool take_assignment(ClauseParser *parser)
{
    PrmAssignment *assignment = ARENA_ARRAY(parser->importer->arena, PrmAssignment, 1);
    const QuoteStyle quotes =
        parser->quotes == QUOTES_UNKNOWN && quotes_names(parser->at) ? QUOTES_NAME : parser->quotes;

    assignment->place = parser->at->place;
    assignment->column = prm_column_take(parser->importer->arena, &parser->at);
    if (assignment->column == NULL || !prm_take(&parser->at, "=")) {
        return prm_expected(parser->at, "USEDEFAULTS, COLUMN = EXPRESSION or a closing parenthesis", parser->error);
    }
    assignment->formula = formula_take(parser->importer, &parser->at, quotes, parser->error);
    g_ptr_array_add(parser->selection->assignments, assignment);
    return assignment->formula != NULL;
}

static bool take_colmap(ClauseParser *parser)
{
    PrmSelection *selection = parser->selection;

    if (selection->assignments == NULL) {
        selection->assignments = arena_list(parser->importer->arena);
    }
    if (!expect(parser, "(", "the columns of COLMAP in parentheses")) {
        return false;
    }
    while (!prm_take(&parser->at, ")")) {
        if (prm_take(&parser->at, "USEDEFAULTS")) {
            selection->uses_defaults = true;
        } else if (!prm_take(&parser->at, ",") && !take_assignment(parser)) {
            return false;
        }
    }
    return true;
}

/* THREADRANGE (1-4, COLUMN) shares the rows among threads. Unlike @RANGE, it keeps none back. */
static void take_thread_range(ClauseParser *parser)
{
    const PrmToken *at = parser->at;
    const int first = prm_take(&at, "(") ? prm_take_number(&at) : -1;
    const int last = prm_take(&at, "-") ? prm_take_number(&at) : -1;

    parser->selection->threads = first > 0 && last >= first ? last - first + 1 : 0;
    skip_parentheses(&parser->at);
}

static bool take_other_clause(ClauseParser *parser)
{
    const PrmToken *keyword = parser->at;
    const PrmDropped *dropped = prm_dropped_clause(keyword);

    if (dropped != NULL && dropped->hint != NULL) {
        parser->selection->obstacle = (PrmObstacle){dropped->reason, dropped->hint, keyword->place};
    } else if (dropped != NULL) {
        importer_drop(parser->importer, keyword->place, prm_keyword(parser->importer->arena, keyword), dropped->reason);
        parser->at++;
        if (prm_is(keyword, "DEF TARGETDEF CHARSET")) {
            (void)prm_take_text(parser->importer->arena, &parser->at);
        }
        skip_parentheses(&parser->at);
    } else if (prm_is(keyword, "MAP TABLE SEQUENCE DDL SOURCECATALOG EXTTRAIL RMTTRAIL") ||
               prm_is(keyword, "TABLEEXCLUDE MAPEXCLUDE SCHEMAEXCLUDE CATALOGEXCLUDE") ||
               prm_dropped_parameter(keyword) != NULL) {
        return place_error(parser->error, parser->selection->place, "the %s statement does not end with a semicolon",
                           parser->selection->keyword);
    } else if (keyword->kind != PRM_WORD) {
        return prm_expected(keyword, "a clause or a semicolon", parser->error);
    } else {
        parser->selection->obstacle = (PrmObstacle){"this line has a clause that trailhub does not know",
                                                    "if it chooses no rows or columns, remove it", keyword->place};
    }
    return true;
}

static bool take_clause(ClauseParser *parser)
{
    PrmSelection *selection = parser->selection;
    const PrmToken **at = &parser->at;

    if (prm_take(at, "TARGET")) {
        return take_target(parser);
    }
    if (prm_take(at, "COLS")) {
        return take_columns(parser, &selection->columns);
    }
    if (prm_take(at, "COLSEXCEPT")) {
        return take_columns(parser, &selection->excluded);
    }
    if (prm_take(at, "KEYCOLS")) {
        return take_columns(parser, &selection->key);
    }
    if (prm_take(at, "COLMAP")) {
        return take_colmap(parser);
    }
    if (prm_take(at, "FILTER")) {
        return take_filter(parser, parser->quotes);
    }
    if (prm_take(at, "WHERE")) {
        return take_filter(parser, parser->quotes == QUOTES_STRING ? QUOTES_STRING : QUOTES_WHERE);
    }
    if (prm_take(at, "REPERROR")) {
        return prm_policy_take(parser->importer, at, &selection->switches.reperror, parser->error);
    }
    if (prm_take(at, "THREADRANGE")) {
        take_thread_range(parser);
        return true;
    }
    if (prm_take(at, "EXCEPTIONSONLY")) {
        selection->is_for_exceptions = true;
        return true;
    }
    return prm_take(at, ",") || prm_switch_take(parser->importer, at, &selection->switches) ||
           take_other_clause(parser);
}

PrmSelection *prm_selection_parse(Importer *importer, const PrmToken *at, const PrmContext *context, GError **error)
{
    PrmSelection *selection = ARENA_ARRAY(importer->arena, PrmSelection, 1);
    ClauseParser parser = {importer, selection, at + 1, context->quotes, error};

    *selection = (PrmSelection){prm_is(at, "MAP") ? "MAP" : "TABLE", at->place, .target = {"*", "*", "*"},
                                .filters = arena_list(importer->arena), .switches = context->switches};
    if (!prm_name_take(importer->arena, &parser.at, context->catalog, &selection->source, error)) {
        return NULL;
    }
    while (parser.at->kind != PRM_END && selection->obstacle.reason == NULL) {
        if (!take_clause(&parser)) {
            return NULL;
        }
    }
    for (; parser.at->kind != PRM_END; parser.at++) {
        selection->is_for_exceptions |= prm_is(parser.at, "EXCEPTIONSONLY");
        /* The statement that a missing semicolon joined to this one must not get lost with it. */
        if (prm_is(parser.at, "MAP TABLE") && parser.at->place.line > parser.at[-1].place.line &&
            parser.at[1].kind != PRM_END && prm_is(parser.at + 2, ".")) {
            place_error(error, at->place, "the %s statement does not end with a semicolon", selection->keyword);
            return NULL;
        }
    }
    if (selection->obstacle.reason == NULL) {
        selection->obstacle = prm_switches_obstacle(&selection->switches);
    }
    return selection;
}
