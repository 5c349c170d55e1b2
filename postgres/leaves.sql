-- The relations that hold the rows of the tables whose OIDs are $1, and how each stands in the publication $2.
-- Takes no locks, which pg_partition_tree() would.
WITH RECURSIVE tree AS (
    SELECT oid AS root, oid FROM unnest($1::oid[]) AS oid
     UNION ALL
    SELECT tree.root, i.inhrelid
      FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid
      JOIN pg_class c ON c.oid = i.inhrelid AND c.relispartition
)
SELECT tree.root, c.oid, n.nspname, c.relname, format('%I.%I', n.nspname, c.relname),
       c.relkind = 'r' AND c.relpersistence = 'p', c.relfilenode, c.relreplident,
       -- Its row in the publication, unless that has a row filter or a column list.
       (SELECT pr.oid FROM pg_publication p JOIN pg_publication_rel pr ON pr.prpubid = p.oid
         WHERE p.pubname = $2 AND pr.prrelid = c.oid
           AND p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate AND NOT p.pubviaroot
           AND to_jsonb(pr)->>'prqual' IS NULL AND to_jsonb(pr)->>'prattrs' IS NULL),
       -- While it was detached, or the publication was narrower, its changes were not published.
       concat((SELECT xmin FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition), ' ',
              (SELECT xmin FROM pg_publication WHERE pubname = $2))
  FROM tree
  JOIN pg_class c ON c.oid = tree.oid AND c.relkind <> 'p'
  JOIN pg_namespace n ON n.oid = c.relnamespace
 ORDER BY tree.root, c.oid
