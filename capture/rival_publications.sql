-- Other publications than $2 under which REPLICA IDENTITY FULL on one of the tables $1 would make its updates and
-- deletes fail: those with a column list, and from PostgreSQL 18 on those that leave out a generated column.
-- For PostgreSQL 15 and later. Takes no locks, which pg_get_publication_tables() would.
WITH family AS (
    SELECT l.oid AS leaf, c.oid, c.relnamespace
      FROM unnest($1::oid[]) AS l(oid),
           LATERAL (SELECT l.oid UNION SELECT relid FROM pg_partition_ancestors(l.oid)) AS member(oid)
      JOIN pg_class c ON c.oid = member.oid
), rival AS MATERIALIZED (
    SELECT oid, pubname, puballtables, to_jsonb(p)->>'pubgencols' <> 's' AS omits_generated
      FROM pg_publication p WHERE pubname <> $2 AND (pubupdate OR pubdelete)
)
SELECT DISTINCT leaf, leaf::regclass, quote_ident(p.pubname)
  FROM rival p CROSS JOIN family
  LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = family.oid
 WHERE r.prattrs IS NOT NULL
    OR p.omits_generated
       AND (r.oid IS NOT NULL OR p.puballtables
            OR EXISTS (SELECT FROM pg_publication_namespace WHERE pnpubid = p.oid AND pnnspid = family.relnamespace))
       AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = leaf AND attgenerated <> '' AND NOT attisdropped)
 ORDER BY 1, 3
