-- Finds those of the column types $1 that a spoke created, and that may now differ from the source's types of the same
-- name. That is a domain whose base is not the one in $2, or a type other than an enum that $3 says is new to its
-- column.
WITH RECURSIVE typed AS (
    SELECT w.*, t.oid, t.oid AS named, -1 AS typmod, 0 AS depth
      FROM ROWS FROM (unnest($1::text[]), unnest($2::text[]), unnest($3::bool[])) AS w(label, base, is_new)
      JOIN pg_type t ON t.oid = to_regtype(label)
     UNION ALL
    SELECT label, base, is_new, t.typbasetype, named, t.typtypmod, depth + 1
      FROM typed JOIN pg_type t USING (oid) WHERE t.typtype = 'd'
)
SELECT label
  FROM typed
  JOIN pg_type b ON b.oid = typed.oid AND b.typtype <> 'd'
  JOIN pg_type t ON t.oid = named
  JOIN pg_type e ON e.oid = CASE WHEN t.typarray = 0 THEN t.typelem ELSE t.oid END
  JOIN pg_namespace n ON n.oid = e.typnamespace
 WHERE CASE WHEN depth > 0 THEN format_type(b.oid, typmod) <> base OR is_new AND b.oid >= 16384 AND b.typtype NOT IN ('b', 'e')
            ELSE is_new AND e.typtype <> 'e' END
   AND (e.typtype = 'm' OR EXISTS (SELECT FROM trailhub.created_objects
                                    WHERE (kind, schema_name, object_name) = ('type', n.nspname, e.typname)))
