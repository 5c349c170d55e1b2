-- Records the highest file number of each live table of the source $1, with its partitions. The key has the table's OID,
-- so that a restored ledger starts anew. Returns each table, whether it is gone, and the partitions or the table itself
-- that have been given a new file since, by anything but ALTER TABLE or a VACUUM FULL that found no rows; and for each
-- of those the transaction that did it. Takes no locks.
WITH RECURSIVE live AS MATERIALIZED (
    SELECT label, schema_name, table_name, source_oid, relation::oid AS root,
           (layouts ->> ('file ' || relation::oid))::oid AS recorded
      FROM trailhub.tables WHERE source = $1 AND state = 'live'
), tree AS (
    SELECT root, c.* FROM live, LATERAL (
        SELECT oid, xmin AS writer, relkind, relfilenode, reltuples FROM pg_class WHERE oid = root OFFSET 0) AS c
     UNION ALL
    SELECT root, c.* FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid OFFSET 0) AS i,
           LATERAL (SELECT oid, xmin, relkind, relfilenode, reltuples FROM pg_class WHERE oid = inhrelid OFFSET 0) AS c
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
