/* An operator's `verify`: a course for each source. A spoke that is offline or stopped is named, and holds no other up.
 * Audits take turns. */
#pragma once

#include "hub/estate.h"

typedef struct Audit Audit;

/* Answers over `link`, which it borrows. */
Audit *audit_new(Estate *estate, Link *link, const Pb__Verify *request);
void audit_free(Audit *audit);

void audits_take_comparison(const Estate *estate, const HubSpoke *spoke, Pb__Comparison *comparison);
void audits_review(const Estate *estate);
