#include "hub/audit.h"

#include "hub/course.h"

struct Audit {
    Petition petition;
    bool repairs;
    GPtrArray *spokes;  /* their names */
    GPtrArray *courses; /* for each source; NULL unless it has its turn */
};

static Audit *first_in_turn(const Estate *estate)
{
    return estate->audits.head != NULL ? estate->audits.head->data : NULL;
}

static void begin_turn(Audit *audit)
{
    const Estate *estate = audit->petition.estate;

    audit->courses = g_ptr_array_new_with_free_func((GDestroyNotify)course_free);
    for (size_t i = 0; i < estate->source_count; i++) {
        g_ptr_array_add(audit->courses,
                        course_new(&estate->sources[i], &audit->petition, audit->spokes, audit->repairs));
    }
}

static void end_turn(Audit *audit)
{
    Estate *estate = audit->petition.estate;

    g_clear_pointer(&audit->courses, g_ptr_array_unref);
    g_queue_remove(&estate->audits, audit);
    alarm_wake(estate->review);
}

void audits_review(const Estate *estate)
{
    Audit *audit = first_in_turn(estate);

    if (audit == NULL) {
        return;
    }
    if (audit->courses == NULL) {
        begin_turn(audit);
    }
    g_string_truncate(audit->petition.waiting_for, 0);
    for (guint i = 0; i < audit->courses->len; i++) {
        course_review(audit->courses->pdata[i]);
    }
    if (audit->petition.waiting_for->len == 0) {
        petition_answer(&audit->petition, NULL);
        end_turn(audit);
    }
}

void audits_take_comparison(const Estate *estate, const HubSpoke *spoke, Pb__Comparison *comparison)
{
    const Audit *audit = first_in_turn(estate);
    const HubSource *source = estate_source(estate, comparison->source);

    if (audit != NULL && audit->courses != NULL && source != NULL) {
        course_take_comparison(audit->courses->pdata[source - estate->sources], spoke->config->name, comparison);
    }
}

Audit *audit_new(Estate *estate, Link *link, const Pb__Verify *request)
{
    Audit *audit = g_new(Audit, 1);
    g_autoptr(GError) failure = NULL;

    *audit = (Audit){.repairs = request->repair};
    petition_open(&audit->petition, estate, link, true);
    audit->spokes = petition_choose_spokes(&audit->petition, request->spokes, request->n_spokes, &failure);
    if (audit->spokes == NULL) {
        petition_answer(&audit->petition, failure);
        return audit;
    }
    g_string_assign(audit->petition.waiting_for, "another verify is under way");
    g_queue_push_tail(&estate->audits, audit);
    alarm_wake(estate->review);
    return audit;
}

void audit_free(Audit *audit)
{
    end_turn(audit);
    petition_close(&audit->petition);
    g_clear_pointer(&audit->spokes, g_ptr_array_unref);
    g_free(audit);
}
