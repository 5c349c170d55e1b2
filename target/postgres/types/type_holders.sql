-- Finds the tables that hold values of the type $1, at any depth. Returns a table's label if the source $2 feeds it,
-- and whether any source does. Placeholder tables are empty, and do not count.
WITH RECURSIVE held(type) AS (
    SELECT to_regtype($1)::oid
     UNION
    SELECT CASE classid WHEN 'pg_type'::regclass THEN objid ELSE (SELECT reltype FROM pg_class WHERE oid = objid) END
      FROM held JOIN pg_depend ON (refclassid, refobjid) = ('pg_type'::regclass, held.type)
     WHERE classid = 'pg_type'::regclass OR classid = 'pg_class'::regclass AND objsubid > 0
)
SELECT DISTINCT CASE WHEN t.source = $2 THEN t.label END AS label, t.source IS NOT NULL
  FROM held
  JOIN pg_class c ON c.reltype = held.type AND c.relkind IN ('r', 'p', 'm')
  JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN trailhub.tables t ON t.relation = coalesce(pg_partition_root(c.oid), c.oid) AND t.state <> 'retired'
 WHERE NOT EXISTS (SELECT FROM trailhub.created_objects
                    WHERE (kind, schema_name, object_name) = ('row type', n.nspname, c.relname))
