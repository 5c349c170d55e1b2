-- Those of the relations $1 whose updates and deletes PostgreSQL would refuse under REPLICA IDENTITY FULL, each with
-- the publication at fault. That is one other than $2 that has a column list, or that leaves out a generated column
-- (PostgreSQL 18 and later). It is NULL if the cause is a virtual column, which cannot be published.
-- Takes no locks, unlike pg_get_publication_tables().
WITH other_publication AS MATERIALIZED (
    -- As JSON, a column that an older version lacks reads as NULL.
    SELECT oid, pubname, puballtables, to_jsonb(p)->>'pubgencols' <> 's' AS omits_generated
      FROM pg_publication p WHERE pubname <> $2 AND (pubupdate OR pubdelete)
)
SELECT leaf, CASE WHEN generated <> 'v' OR generated IS NULL THEN publication END
  FROM unnest($1::oid[]) AS leaf,
       LATERAL (SELECT max(attgenerated::text) FROM pg_attribute
                 WHERE attrelid = leaf AND attgenerated <> '' AND NOT attisdropped
                   AND current_setting('server_version_num')::int >= 180000) AS columns(generated),
       LATERAL (SELECT min(quote_ident(p.pubname))
                  FROM other_publication p, LATERAL (SELECT leaf UNION SELECT relid FROM pg_partition_ancestors(leaf)) AS member(oid),
                       LATERAL (SELECT (SELECT to_jsonb(r) FROM pg_publication_rel r
                                         WHERE prrelid = member.oid AND prpubid = p.oid) OFFSET 0) AS own(entry)
                 WHERE EXISTS (TABLE other_publication)
                   AND CASE WHEN entry->>'prattrs' IS NOT NULL THEN true
                            WHEN p.omits_generated AND generated IS NOT NULL
                            THEN entry IS NOT NULL OR p.puballtables OR EXISTS (
                                 -- pg_publication_namespace, which PostgreSQL 14 lacks
                                 SELECT FROM pg_depend a JOIN pg_depend b USING (classid, objid)
                                  WHERE a.refclassid = 'pg_publication'::regclass AND a.refobjid = p.oid
                                    AND b.refclassid = 'pg_namespace'::regclass
                                    AND b.refobjid = (SELECT relnamespace FROM pg_class WHERE oid = member.oid)) END
               ) AS rivals(publication)
 WHERE generated = 'v' OR publication IS NOT NULL
