/* Holds the file's tables and rules against the source: what they come to, and what is wrong with each. Read-only. */
#pragma once

#include "postgres/catalog.h"

typedef struct {
    GPtrArray *tables; /* of CatalogTable: those to replicate, and entries that name nothing */
    GError **faults;   /* for each: why `prepare` cannot make it fit, with its place in the file, or NULL */
    Pb__Plan *plan;    /* with the spokes and the constants, and no tables yet */
} Survey;

typedef struct {
    Database *catalog;
    Database *constants; /* may be the same, but must not be in a transaction: a bad constant would end it */
    const Pb__Spec *spec;
    const char *publication;
    const Pb__Plan *previous; /* whose constants need not be read again; may be NULL */
} SurveyInput;

Survey *survey_take(const SurveyInput *input, GError **error);
void survey_free(Survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)
