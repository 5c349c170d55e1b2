-- The tables among $1 that look like a former partition or child of a table in $2, each with that table. PostgreSQL does not
-- record this. But leaving a parent rewrites the catalog row of each inherited column, and of no system column. So such a table
-- has most of the parent's columns, and none of those is as CREATE TABLE made it. Takes no locks.
SELECT t.attrelid, p.oid
  FROM pg_class p, pg_attribute t
 WHERE p.oid = ANY ($2::oid[]) AND (p.relkind = 'p' OR p.relhassubclass) AND t.attrelid = ANY ($1::oid[]) AND t.attnum = -1
   AND (SELECT 2 * count(own.attnum) > count(*) AND NOT bool_or(own.xmin = t.xmin AND own.cmin = t.cmin)
          FROM pg_attribute a LEFT JOIN pg_attribute own ON own.attrelid = t.attrelid AND own.attname = a.attname
         WHERE a.attrelid = p.oid AND a.attnum > 0 AND NOT a.attisdropped)
 ORDER BY 1, 2
