-- Those of the relations $1 that log whole old rows, and whose updates or deletes are in a publication other than $2.
-- Takes no locks.
SELECT l.oid
  FROM pg_class l
 WHERE l.oid = ANY ($1::oid[]) AND l.relreplident = 'f' AND EXISTS (
       SELECT FROM pg_publication p, pg_class c
        WHERE p.pubname <> $2 AND (p.pubupdate OR p.pubdelete)
          AND c.oid IN (SELECT l.oid UNION SELECT relid FROM pg_partition_ancestors(l.oid))
          AND (p.puballtables
               OR EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid = c.oid)
               -- pg_publication_namespace, which PostgreSQL 14 lacks
               OR EXISTS (SELECT FROM pg_depend a JOIN pg_depend b USING (classid, objid)
                           WHERE a.refclassid = 'pg_publication'::regclass AND a.refobjid = p.oid
                             AND b.refclassid = 'pg_namespace'::regclass AND b.refobjid = c.relnamespace)))
