#include "postgres/compat/type_fit.h"

#include <criterion/criterion.h>
#include <glib.h>

Test(type_fit, a_type_holds_another_only_if_every_value_reads_back_the_same)
{
    static const struct {
        const char *source;
        const char *target;
        bool holds;
    } pairs[] = {
        {"integer", "bigint", true},
        {"bigint", "integer", false},
        {"integer[]", "bigint[]", true},
        {"integer", "bigint[]", false},
        {"s.hue", "text", true},
        {"s.hue", "t.hue", false},
        {"box[]", "text[]", false},
        {"double precision", "real", false},
        {"numeric(5,2)", "numeric(9,2)", true},
        {"numeric(5,2)", "numeric(9,1)", false},
        {"numeric(5,2)", "numeric", true},
        {"numeric", "numeric(9,0)", false},
        {"character varying(5)", "character varying(4)", false},
        {"character(2)", "character(3)", false},
        {"timestamp(3) with time zone", "timestamp with time zone", true},
        {"timestamp(3) with time zone", "timestamp(2) with time zone", false},
        {"timestamp(3) with time zone", "timestamp(3) without time zone", false},
        {"interval", "interval day", false},
        {"s.vector(3)", "s.vector(4)", false},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        cr_expect_eq(type_holds(pairs[i].source, pairs[i].target), pairs[i].holds, "%s in %s", pairs[i].source,
                     pairs[i].target);
    }
}

Test(type_fit, a_narrower_type_keeps_a_value_or_refuses_it)
{
    static const struct {
        const char *source;
        const char *target;
        TypeFit fit;
    } pairs[] = {
        {"bigint", "smallint", TYPE_NARROWER},
        {"text", "character varying(2)", TYPE_NARROWER},
        {"text[]", "character varying(2)[]", TYPE_UNFIT},
        {"numeric(12,2)", "numeric(4,2)", TYPE_NARROWER},
        {"numeric(5,2)", "numeric(5,3)", TYPE_NARROWER},
        {"numeric(5,2)", "numeric(6,3)", TYPE_PADS},
        {"integer", "numeric(12,-1)", TYPE_UNFIT},
        {"real", "numeric", TYPE_UNFIT},
        {"character(2)", "bpchar", TYPE_HOLDS},
        {"bit(2)", "\"bit\"", TYPE_HOLDS},
        {"interval day", "interval", TYPE_HOLDS},
        {"time without time zone", "time(6) without time zone", TYPE_HOLDS},
        {"time without time zone", "time(5) without time zone", TYPE_UNFIT},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        cr_expect_eq(type_fit(pairs[i].source, pairs[i].target), pairs[i].fit, "%s in %s", pairs[i].source,
                     pairs[i].target);
    }
}
