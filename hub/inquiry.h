/* Passes an operator's inquiry on to an agent, and its replies back. */
#pragma once

#include "hub/estate.h"

typedef struct Inquiry Inquiry;

/* Answers over `link`, which it borrows. It fails as soon as the agent goes. For one that is away, the hub answers what
 * it can, and fails the rest at once. */
Inquiry *inquiry_new(Estate *estate, Link *link, const Pb__Inquiry *request);
void inquiry_free(Inquiry *inquiry);

void inquiries_take_reply(const Estate *estate, const Link *agent, Pb__Reply *reply);
void inquiries_lose_agent(const Estate *estate, const Link *agent);
