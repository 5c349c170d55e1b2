-- Whether a label of the enums $1 may have been renamed after a change that the slot $2 has yet to give. A label that
-- was made by the same statement as its type never was.
SELECT EXISTS (
    SELECT FROM pg_enum e JOIN pg_type t ON t.oid = e.enumtypid
     WHERE t.oid = ANY ($1::oid[]) AND NOT (e.xmin = t.xmin AND e.cmin = t.cmin)
       AND age(e.xmin) BETWEEN 0 AND (SELECT age(catalog_xmin) FROM pg_replication_slots WHERE slot_name = $2))
