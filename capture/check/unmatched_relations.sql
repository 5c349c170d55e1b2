-- The relations with rows that wildcards on the schemas $1 do not match. Takes no locks.
SELECT format('%I.%I', n.nspname, c.relname),
       CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table'
                      ELSE 'unlogged table' END
  FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid
 WHERE n.nspname = ANY ($1::name[]) AND NOT c.relispartition
   AND (c.relkind IN ('v', 'm', 'f') OR c.relkind IN ('r', 'p') AND c.relpersistence = 'u')
 ORDER BY n.nspname, c.relname
