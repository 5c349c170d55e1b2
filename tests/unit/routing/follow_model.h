/* A model of a source and its spokes, to test the routers against.
 *
 * A seed gives a random tree of tables, with rules, `follow` and `referenced_by`. The model keeps the source's rows,
 * and each spoke's rows as the routed records leave them. It works out naively which rows each spoke should have. A
 * spoke of the model is strict: a delete or update must find its row, and no unique value may occur twice. */
#pragma once

#include "routing/router.h"
#include "tests/unit/trail/tape.h"

enum {
    MODEL_MAX_TABLES = 5,
    MODEL_MAX_ROWS = 8,
    MODEL_SPOKES = 3,
    MODEL_COLUMNS = 4
};

/* One character for each of id, zone, body and ref, with ~ for NULL. In a table with a key, the body is unique too. */
typedef struct {
    char values[MODEL_COLUMNS + 1];
} ModelRow;

typedef struct {
    ModelRow rows[2 * MODEL_MAX_ROWS];
    size_t count;
} ModelTable;

typedef struct {
    uint32_t seed;
    GRand *random;
    Pb__Cut *cut;
    ModelTable source[MODEL_MAX_TABLES];
    ModelTable spokes[MODEL_SPOKES][MODEL_MAX_TABLES];
    bool needs_load[MODEL_MAX_TABLES]; /* the spokes were told so, and skip that table */
    uint64_t sequence;
    Tape *tapes[MODEL_SPOKES];
    RowStore *store;
    Router *router;
    char *directory;
} Model;

/* The source has rows, and the spokes have theirs. The row store is not filled yet. */
Model *model_new(uint32_t seed);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* Replaces the router, and keeps the row store. `is_new` is as for router_new(). */
void model_restart(Model *model, bool is_new);
/* Gives the spokes other zones. Returns the cut from before. Their rows do not change. */
Pb__Cut *model_change_vars(Model *model);
/* Gives each spoke the rows that it should have. */
void model_load_spokes(Model *model);
/* A definition and the rows of each of the source's tables, anchors first. */
GString *model_snapshot(const Model *model);
void model_fill_row_store(Model *model, bool is_complete);

/* Makes random changes in the source, and routes them as one transaction. */
void model_run_transaction(Model *model);
/* Routes `records` as one transaction. */
void model_route(Model *model, const GString *records);
/* Applies to each spoke what its tape holds. */
void model_apply_tapes(Model *model);
/* Checks every table that does not need a load. */
void model_assert_spokes_right(const Model *model);
/* Whether that table takes its spokes from `anchor`, through any number of links. */
bool model_depends_on(const Model *model, size_t table, size_t anchor);
