/* The thread that takes one epoch of one source from its capture and drives its junction. It starts over from the
 * checkpoint after any failure. These functions are for the loop's thread. */
#pragma once

#include "hub/junction.h"
#include "proto/link.h"

typedef struct Intake Intake;

typedef enum {
    INTAKE_CUT,
    INTAKE_MARK,
    INTAKE_UNSEEDED,
    INTAKE_PAUSED,
    INTAKE_FAILED,
    INTAKE_RECOVERED,
} IntakeEventKind;

typedef struct {
    IntakeEventKind kind;
    uint64_t sequence;  /* cut and mark */
    uint64_t token;     /* mark */
    Pb__Cut *cut;       /* cut */
    GHashTable *trails; /* cut: from each spoke's name to its Trail */
    char **labels;      /* unseeded */
    GError *failure;    /* paused and failed */
} IntakeEvent;

/* Wakes `news` for each event. The options' observer is not used. Takes over `previous`, the source's intake for an
 * earlier epoch or NULL, and begins once that has ended. */
Intake *intake_start(const JunctionOptions *options, Alarm *news, Intake *previous);
void intake_free(Intake *intake);

/* The link to capture, or NULL. */
void intake_set_link(Intake *intake, Link *link);
Position intake_position(Intake *intake);

/* As of its last checkpoint; all zero before the first. */
typedef struct {
    int64_t checkpoint_ms;
    uint64_t inbound_bytes;
    uint64_t row_store_bytes;
} IntakeUsage;

IntakeUsage intake_usage(Intake *intake);

/* That it has ever had, even if it has since started over. */
uint64_t intake_highest_sequence(Intake *intake);

/* The oldest, or NULL. Only a few are kept: the thread waits for them to be taken. The caller may steal its fields. */
IntakeEvent *intake_next_event(Intake *intake);
void intake_event_free(IntakeEvent *event);
