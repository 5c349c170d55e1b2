-- Other publications than $2 under which REPLICA IDENTITY FULL on one of the tables $1 would make its updates and
-- deletes fail: those with a column list, and from PostgreSQL 18 on those that leave out a generated column.
SELECT leaf::regclass, quote_ident(p.pubname)
  FROM pg_publication p, pg_get_publication_tables(p.pubname::text) AS published, unnest($1::oid[]) AS leaf
 WHERE p.pubname <> $2 AND (p.pubupdate OR p.pubdelete)
   AND (published.relid = leaf OR published.relid IN (SELECT relid FROM pg_partition_ancestors(leaf)))
   AND (EXISTS (SELECT FROM pg_publication_rel r
                 WHERE r.prpubid = p.oid AND r.prrelid = published.relid AND to_jsonb(r)->>'prattrs' IS NOT NULL)
        OR to_jsonb(p)->>'pubgencols' <> 's'
           AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = leaf AND attgenerated <> '' AND NOT attisdropped))
 LIMIT 1
