-- A row if a spoke has the target's type $1.$2 follow the source's by itself: any that a spoke has created, and an enum
-- of a table that it feeds.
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
