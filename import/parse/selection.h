/* A TABLE or MAP statement. */
#pragma once

#include "import/parse/formula.h"
#include "import/parse/names.h"
#include "import/parse/switches.h"

typedef enum {
    PRM_INSERT = 1,
    PRM_UPDATE = 2,
    PRM_DELETE = 4,
    PRM_EVERY_CHANGE = 7,
} PrmChanges;

/* A FILTER or a WHERE. */
typedef struct {
    const Formula *formula;
    PrmChanges changes; /* those that it tests */
    PrmPlace place;
} PrmFilter;

/* One column of a COLMAP. */
typedef struct {
    const char *column;
    const Formula *formula;
    PrmPlace place;
} PrmAssignment;

typedef struct {
    const char *keyword; /* TABLE or MAP */
    PrmPlace place;
    PrmName source;
    PrmName target; /* all "*" without TARGET */
    GPtrArray *filters;
    /* Each of these is NULL without its clause. */
    GPtrArray *columns;
    GPtrArray *excluded;
    GPtrArray *key;
    GPtrArray *assignments;
    bool uses_defaults;
    bool is_for_exceptions;
    int threads;
    PrmSwitches switches;
    PrmObstacle obstacle; /* with one, the clauses after it are not read */
    bool is_used;         /* it takes a table to a site */
    bool is_overruled;    /* another statement wins, for at least one table */
} PrmSelection;

/* What a statement takes from the statements before it. */
typedef struct {
    const char *catalog;
    QuoteStyle quotes;
    PrmSwitches switches;
} PrmContext;

/* `at` is the keyword. The tokens end with PRM_END, and have no line ends. */
PrmSelection *prm_selection_parse(Importer *importer, const PrmToken *at, const PrmContext *context, GError **error);
