/* The labels of the enums that a table's columns hold. A renamed label changes the text of rows, and logs nothing. No
 * I/O. */
#pragma once

#include "capture/ddl/ddl_event.h"
#include "proto/plan.pb-c.h"

/* Whether each label of `earlier` or `before` is still there, under its name. */
bool enum_labels_are_kept_by_column(const Pb__Column *column, const Pb__Column *earlier);
bool enum_labels_are_kept(const Pb__Table *table, const Pb__Table *before);
/* And has had no other name in between. */
bool enum_labels_are_untouched(const Pb__Table *table, const Pb__Table *before);

/* For an event that gives an enum's labels before and after a statement: whether the column holds that enum. */
bool enum_labels_concern(const Pb__Column *column, DdlEvent *event);
/* Whether such a column may have a label of that enum that the statement's snapshot did not show. */
bool enum_labels_are_missed(const Pb__Column *column, DdlEvent *event);
/* Gives such a column of `table` the new ones. */
void enum_labels_replace(Pb__Table *table, Pb__Column *column, DdlEvent *event);
/* Gives `column` those of `earlier`. */
void enum_labels_copy(Pb__Column *column, const Pb__Column *earlier);

/* Whether the row may spell a label by a name that it has lost. */
bool enum_labels_may_be_outdated(const Pb__Table *table, const Value *row);
