#include "capture/shift_count.h"

#include "capture/ancestry.h"
#include "capture/leaf_reader.h"
#include "routing/shifter.h"

typedef struct {
    const Pb__Table *table;
    Shifter *shifter;
    GArray *columns;
    Value *row;
    RowShift *shifts;
} Tally;

static bool count_row(void *context, const Value *values, GError **error)
{
    const Tally *tally = context;
    Judgement judgement;

    for (guint i = 0; i < tally->columns->len; i++) {
        tally->row[g_array_index(tally->columns, uint32_t, i)] = values[i];
    }
    if (!shifter_judge(tally->shifter, tally->row, &judgement)) {
        return error_set(error, ERROR_PROBLEM, UNJUDGED_REASON);
    }
    for (uint32_t i = 0; i < judgement.arriving.count; i++) {
        tally->shifts[judgement.arriving.spokes[i]].arriving++;
    }
    for (uint32_t i = 0; i < judgement.leaving.count; i++) {
        tally->shifts[judgement.leaving.spokes[i]].leaving++;
    }
    return true;
}

/* NULL if it was not replicated. */
static const Pb__Table *find_former(const Survey *survey, const CatalogTable *table)
{
    for (guint i = 0; i < survey->tables->len; i++) {
        const CatalogTable *former = survey_table(survey, i);
        if (former->oid == table->oid && !former->spec->skip && survey_faults(survey, i)->len == 0) {
            return former->table;
        }
    }
    return NULL;
}

bool shift_count(Database *database, const Inspection *inspection, InspectedTable *table, GError **error)
{
    const Ruling present = survey_ruling(inspection->survey, table->table->table);
    const Ruling former =
        survey_ruling(inspection->former_survey, find_former(inspection->former_survey, table->table));
    g_autoptr(Kinship) former_kinship = NULL;
    g_autoptr(Kinship) kinship = NULL;

    if (!rulings_differ(&former, &present, NEW_SPOKES_COUNT)) {
        return true;
    }
    g_autoptr(Shifter) shifter =
        ancestry_read(database, inspection->former_survey, former.table, &former_kinship, error) &&
                ancestry_read(database, inspection->survey, present.table, &kinship, error)
            ? shifter_new(&former, &present, (Kinships){former_kinship, kinship}, error)
            : NULL;
    if (shifter == NULL) {
        return false;
    }
    g_autoptr(GArray) columns = shifter_columns(shifter);
    g_autofree Value *row = g_new0(Value, present.table->n_columns + 1);
    g_autofree RowShift *shifts = g_new0(RowShift, present.plan->n_spokes + 1);
    Tally tally = {present.table, shifter, columns, row, shifts};

    for (size_t i = 0; i < present.table->n_leaves; i++) {
        const LeafRead read = {present.table, present.table->leaves[i], (const uint32_t *)(void *)columns->data,
                               columns->len, 1};
        if (!leaf_read(database, &read, count_row, &tally, error)) {
            return false;
        }
    }
    table->shifts = g_steal_pointer(&shifts);
    return true;
}
