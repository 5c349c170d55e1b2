/* An Extract or a Replicat, as its parameter file describes it. */
#pragma once

#include "import/parse/selection.h"

typedef struct PrmProcess PrmProcess;

/* The TABLE statements for one trail of an Extract, or the MAP statements of a Replicat. */
typedef struct {
    const PrmProcess *process;
    const char *trail; /* without its directory; "" if there is none */
    const char *host;  /* from RMTHOST; "" if there is none */
    bool is_remote;
    GPtrArray *selections;
    GHashTable *by_table; /* those with an exact table, as a list for each */
    GPtrArray *wildcards; /* the others */
} PrmStage;

/* A SEQUENCE, or a TABLEEXCLUDE and its like. */
typedef struct {
    PrmName name;
    PrmPlace place;
    const PrmStage *stage; /* NULL if it is for the whole process */
} PrmPattern;

typedef enum {
    PRM_DDL_ABSENT,
    PRM_DDL_APPLIED,
    PRM_DDL_REFUSED,
} PrmDdl;

struct PrmProcess {
    const char *name; /* in lower case */
    PrmPlace place;
    bool is_replicat;
    bool reads_redo;     /* it has a parameter that a pump cannot have */
    bool passes_through; /* it has one that only a pump can have */
    bool is_initial_load;
    const char *load_task; /* the Replicat that RMTTASK starts, or NULL */
    const char *database;  /* from its login, or NULL; never shown */
    GPtrArray *inputs;     /* the trails or Extracts that it is said to read */
    GPtrArray *stages;     /* at least one */
    GPtrArray *exclusions;
    GPtrArray *sequences;
    bool excludes_only_wildcards;
    PrmObstacle obstacle; /* for all its tables */
    PrmPolicy policy;     /* as it is at the first MAP */
    PrmDdl ddl;
    int workers;
};

/* What GLOBALS sets for all processes. */
typedef struct {
    QuoteStyle quotes;
    bool excludes_only_wildcards;
} PrmGlobals;

PrmProcess *prm_process_new(Arena *arena, const char *name, PrmPlace place);
PrmStage *prm_process_add_stage(Arena *arena, PrmProcess *process);
void prm_stage_add(Arena *arena, PrmStage *stage, PrmSelection *selection);

/* The statements of the stage that take the table, once the exclusions are applied. Exact names come first. */
GPtrArray *prm_stage_find(Arena *arena, const PrmStage *stage, const PrmName *name);
