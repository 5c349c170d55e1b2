-- The logged tables that inherit from one of those whose OIDs are $1, and are not among them. Takes no locks.
WITH RECURSIVE child AS (
    SELECT place - 1 AS parent, inhrelid AS oid
      FROM unnest($1::oid[]) WITH ORDINALITY AS listed(oid, place) JOIN pg_inherits ON inhparent = listed.oid
     UNION
    SELECT child.parent, inhrelid FROM child JOIN pg_inherits ON inhparent = child.oid
)
SELECT min(child.parent), n.nspname, c.relname, format('%I.%I', n.nspname, c.relname)
  FROM child JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
 WHERE NOT c.relispartition AND c.relkind = 'r' AND c.relpersistence = 'p' AND c.oid NOT IN (SELECT unnest($1::oid[]))
 GROUP BY n.nspname, c.relname
 ORDER BY n.nspname, c.relname
