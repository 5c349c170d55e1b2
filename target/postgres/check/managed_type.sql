-- Returns a row if a spoke keeps the target's type $1.$2 in step with the source's. It does for every type that a spoke
-- created, and for the enums of replicated tables.
WITH RECURSIVE holder(oid) AS (
    SELECT t.oid FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace
     WHERE (nspname, typname) = ($1, $2) AND typtype = 'e'
     UNION
    SELECT t.oid FROM holder JOIN pg_type t ON holder.oid IN (t.typelem, t.typbasetype)
)
SELECT FROM holder JOIN pg_attribute ON atttypid = holder.oid
  JOIN trailhub.tables ON relation = attrelid AND state <> 'retired'
 UNION ALL
SELECT FROM trailhub.created_objects WHERE (kind, schema_name, object_name) = ('type', $1, $2)
