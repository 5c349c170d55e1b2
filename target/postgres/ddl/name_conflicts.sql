-- Finds the indexes and sequences that would move with the table whose OID is $1, and whose names are taken in the
-- schema $2. Returns the OID, kind, label and name of each, and a name that is free.
SELECT c.oid, CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'INDEX' END, c.oid::regclass, relname,
       left(relname, 12) || '_' || c.oid
  FROM pg_class c
 WHERE c.oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = $1
                  UNION ALL
                 SELECT objid FROM pg_depend
                  WHERE (refclassid, refobjid, classid) = ('pg_class'::regclass, $1, 'pg_class'::regclass) AND refobjsubid > 0)
   AND relkind IN ('i', 'I', 'S')
   AND EXISTS (SELECT FROM pg_class o JOIN pg_namespace n ON n.oid = o.relnamespace
                WHERE nspname = $2 AND n.oid <> c.relnamespace AND o.relname = c.relname)
