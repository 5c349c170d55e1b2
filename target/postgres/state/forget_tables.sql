-- Forgets the stored tables of the source $1 that the site has dropped or replaced, and settles their discards. A renamed
-- table counts too, unless $2 is true. $3 lists the labels to check, and is empty for all.
-- It avoids to_regclass(), which fails for a schema that the user may not use, before a hint can name the grant.
WITH gone AS (
    DELETE FROM trailhub.tables
     WHERE source = $1 AND (cardinality($3::text[]) = 0 OR label = ANY ($3))
       AND NOT EXISTS (SELECT FROM pg_class c JOIN pg_namespace s ON s.oid = c.relnamespace
                        WHERE c.oid = relation AND ($2 OR c.relname = table_name AND s.nspname = schema_name))
    RETURNING label, diverged, schema_name, table_name
), disowned AS (
    DELETE FROM trailhub.created_objects
     WHERE kind = 'table' AND (schema_name, object_name) IN (SELECT schema_name, table_name FROM gone)
)
UPDATE trailhub.discards SET state = 'settled'
 WHERE source = $1 AND state <> 'settled' AND label IN (SELECT label FROM gone WHERE diverged) AND EXISTS (TABLE gone)
