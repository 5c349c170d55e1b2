/* The labels of the enums that a table's columns hold. Renaming a label changes the text of rows, but logs no change to
 * them. No I/O. */
#pragma once

#include "capture/ddl/ddl_event.h"
#include "proto/plan.pb-c.h"

typedef enum {
    LABELS_SAME_NAMES,
    LABELS_NEVER_RENAMED, /* not even to another name and back */
} LabelComparison;

/* Whether each label of `earlier` or `before` still has its name. */
bool enum_labels_are_kept_by_column(const Pb__Column *column, const Pb__Column *earlier);
bool enum_labels_are_kept(const Pb__Table *table, const Pb__Table *before, LabelComparison comparison);

/* For a DDL_LABELS event: whether the column holds that enum. */
bool enum_labels_concern(const Pb__Column *column, const DdlEvent *event);
/* Whether such a column may have a label that the event's snapshot did not show. */
bool enum_labels_are_missed(const Pb__Column *column, const DdlEvent *event);
/* Gives such a column of `table` the event's labels. */
void enum_labels_replace(Pb__Table *table, Pb__Column *column, const DdlEvent *event);
void enum_labels_copy(Pb__Column *column, const Pb__Column *earlier);

/* Whether the row may have a label under a name that it has lost. */
bool enum_labels_may_be_outdated(const Pb__Table *table, const Value *row);
