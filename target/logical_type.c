#include "target/logical_type.h"

#include "plan/type_oids.h"

#include <glib.h>

static const struct {
    uint32_t oid;
    LogicalType type;
} BUILT_IN_TYPES[] = {
    {OID_BOOL, LOGICAL_BOOLEAN},        {OID_INT2, LOGICAL_INTEGER},
    {OID_INT4, LOGICAL_INTEGER},        {OID_INT8, LOGICAL_INTEGER},
    {OID_NUMERIC, LOGICAL_DECIMAL},     {OID_FLOAT4, LOGICAL_FLOAT},
    {OID_FLOAT8, LOGICAL_FLOAT},        {OID_TEXT, LOGICAL_STRING},
    {OID_VARCHAR, LOGICAL_STRING},      {OID_BPCHAR, LOGICAL_STRING},
    {OID_UUID, LOGICAL_STRING},         {OID_BYTEA, LOGICAL_BINARY},
    {OID_DATE, LOGICAL_DATE},           {OID_TIME, LOGICAL_TIME},
    {OID_TIMESTAMP, LOGICAL_TIMESTAMP}, {OID_TIMESTAMPTZ, LOGICAL_TIMESTAMP_WITH_ZONE},
};

LogicalType logical_type_of(const Pb__Column *column)
{
    for (size_t i = 0; i < G_N_ELEMENTS(BUILT_IN_TYPES); i++) {
        if (BUILT_IN_TYPES[i].oid == column->base_type_oid) {
            return BUILT_IN_TYPES[i].type;
        }
    }
    return column->is_enum ? LOGICAL_STRING : LOGICAL_OTHER;
}
