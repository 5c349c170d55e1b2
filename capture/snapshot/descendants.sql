-- The table $1, whose name is $2, and all its descendants. For each: whether a query of that name reads it as this
-- snapshot has it. A query uses the current catalog, and a row of pg_inherits that has changed since has an xmax. Takes
-- no locks.
WITH RECURSIVE tree(oid, is_unchanged) AS (
    SELECT $1::oid, true
     UNION
    SELECT i.inhrelid, i.xmax = 0 FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid
)
SELECT c.oid, n.nspname, c.relname, c.relispartition OR c.oid = $1,
       is_unchanged AND (SELECT CASE WHEN has_schema_privilege(relnamespace, 'USAGE') THEN to_regclass($2) = oid END
                                AND has_table_privilege(oid, 'SELECT') AND NOT row_security_active(oid)
                           FROM pg_class WHERE oid = $1)
  FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
