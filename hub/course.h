/* One source's share of an audit. It waits until the spokes can reach a cut, asks for one snapshot of so many tables
 * for all of them, passes on what they find, and goes on with the next tables. Private to hub/audit.c. */
#pragma once

#include "hub/petition.h"

typedef struct Course Course;

/* Borrows the petition, over whose link it answers, and the spokes' names. */
Course *course_new(HubSource *source, Petition *petition, const GPtrArray *spokes, bool repairs);
/* Withdraws what it has asked of capture and the spokes. */
void course_free(Course *course);

/* Notes in the petition what is missing, unless the course is over. */
void course_review(Course *course);
/* Passes over one that it does not wait for. */
void course_take_comparison(Course *course, const char *spoke, Pb__Comparison *comparison);
