-- Records the highest file number of each live table of the source $1, with its partitions. The key has the table's OID,
-- so that a restored ledger starts anew. Returns each table, whether it is gone, and the partitions or the table itself
-- that may have been truncated since; and for each of those the transaction that did it. Takes no locks.
-- ALTER TABLE, VACUUM FULL and CLUSTER give a table a new file too. The first writes a column's row. The others count
-- the rows, and make a table with two types on the way: so the files of the indexes do not get the next numbers.
WITH RECURSIVE live AS MATERIALIZED (
    SELECT label, schema_name, table_name, source_oid, relation::oid AS root,
           (layouts ->> ('file ' || relation::oid))::oid AS recorded
      FROM trailhub.tables WHERE source = $1 AND state = 'live'
), tree AS (
    SELECT root, c.* FROM live, LATERAL (
        SELECT oid, xmin AS writer, relkind, relfilenode, reltuples, reltoastrelid FROM pg_class
         WHERE oid = root OFFSET 0) AS c
     UNION ALL
    SELECT root, c.* FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid OFFSET 0) AS i,
           LATERAL (SELECT oid, xmin, relkind, relfilenode, reltuples, reltoastrelid FROM pg_class
                     WHERE oid = inhrelid OFFSET 0) AS c
     WHERE tree.relkind = 'p'
), noted AS (
    UPDATE trailhub.tables t SET layouts = layouts || jsonb_build_object('file ' || root, file)
      FROM live JOIN (SELECT root, max(relfilenode) AS file FROM tree GROUP BY root) AS files USING (root)
     WHERE t.label = live.label AND file IS DISTINCT FROM recorded
)
SELECT label, source_oid, tree.oid IS NULL, renewed.oid, renewed.writer, schema_name, table_name
  FROM live
  LEFT JOIN tree ON tree.root = live.root AND tree.oid = live.root
  LEFT JOIN tree renewed
         ON renewed.root = live.root AND renewed.relfilenode > recorded AND renewed.relfilenode <> renewed.oid
        AND renewed.reltuples <> 0
        AND NOT EXISTS (SELECT FROM pg_attribute a WHERE attrelid = renewed.oid AND a.xmin = renewed.writer OFFSET 0)
        AND (renewed.reltuples < 0 OR coalesce(
             (SELECT min(relfilenode::bigint) - renewed.relfilenode::bigint <= 2 FROM pg_class
               WHERE oid = ANY (renewed.reltoastrelid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = renewed.oid))
                 AND xmin = renewed.writer), true))
