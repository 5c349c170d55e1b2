#include "target/logical_type.h"

#include "plan/type_oids.h"

#include <criterion/criterion.h>

static LogicalType type_of(uint32_t declared, uint32_t base, bool is_enum)
{
    return logical_type_of(&(Pb__Column){.type_oid = declared, .base_type_oid = base, .is_enum = is_enum});
}

Test(logical_type, types_that_differ_only_in_size_share_one)
{
    cr_assert_eq(type_of(OID_INT2, OID_INT2, false), LOGICAL_INTEGER);
    cr_assert_eq(type_of(OID_INT8, OID_INT8, false), LOGICAL_INTEGER);
    cr_assert_eq(type_of(OID_VARCHAR, OID_VARCHAR, false), LOGICAL_STRING);
    cr_assert_neq(type_of(OID_TIMESTAMP, OID_TIMESTAMP, false), type_of(OID_TIMESTAMPTZ, OID_TIMESTAMPTZ, false));
}

Test(logical_type, a_domain_has_that_of_its_base_and_an_enum_is_a_string)
{
    cr_assert_eq(type_of(FIRST_USER_OID, OID_NUMERIC, false), LOGICAL_DECIMAL);
    cr_assert_eq(type_of(FIRST_USER_OID, FIRST_USER_OID, true), LOGICAL_STRING);
    cr_assert_eq(type_of(FIRST_USER_OID, FIRST_USER_OID, false), LOGICAL_OTHER);
}
