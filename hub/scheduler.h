/* The one place where the hub acts on what has changed: it takes the intakes' events, and then lets loads, a reload,
 * audits and waiters each take their next step. */
#pragma once

/* For hub_state_open(). The context is the Estate. */
void scheduler_run(void *context);
