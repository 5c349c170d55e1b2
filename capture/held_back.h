/* Takes out of a survey the tables that go to no spoke: the skipped ones, and those that a wildcard must not take since
 * another entry has guarded them. */
#pragma once

#include "capture/survey.h"

/* Removes them from `survey->tables`, and adds their claims and the notices to its plan. */
MUST_CHECK bool held_back_remove(Survey *survey, const SurveyInput *input, GError **error);
