-- Records the highest file number of each live table of the source $1, with its partitions. The key has the table's OID,
-- so that a restored ledger starts anew. Returns each table, whether it is gone, and the partitions or the table itself
-- that may have been truncated since; and for each of those the transaction that did it. Takes no locks.
-- ALTER TABLE, VACUUM FULL and CLUSTER give a table a new file too. The first writes a column's row. The others count
-- the rows, and make a table with two types on the way: so the files of the indexes do not get the next numbers.
-- Unless $2 is empty, it looks only at the tables with those labels.
-- No WITH query is joined to another: without statistics, that would be a nested loop over all pairs of tables.
WITH RECURSIVE tree AS (
    SELECT label, schema_name, table_name, source_oid, relation::oid AS root,
           (layouts ->> ('file ' || relation::oid))::oid AS recorded, c.*
      FROM trailhub.tables LEFT JOIN LATERAL (
           SELECT oid, xmin AS writer, relkind, relfilenode, reltuples, reltoastrelid FROM pg_class
            WHERE oid = relation OFFSET 0) AS c ON true
     WHERE source = $1 AND state = 'live' AND (cardinality($2::text[]) = 0 OR label = ANY ($2))
     UNION ALL
    SELECT label, schema_name, table_name, source_oid, root, recorded, c.*
      FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid OFFSET 0) AS i,
           LATERAL (SELECT oid, xmin, relkind, relfilenode, reltuples, reltoastrelid FROM pg_class
                     WHERE oid = inhrelid OFFSET 0) AS c
     WHERE tree.relkind = 'p'
), noted AS (
    UPDATE trailhub.tables t SET layouts = layouts || jsonb_build_object('file ' || root, file)
      FROM (SELECT label, root, max(relfilenode) AS file FROM tree GROUP BY label, root, recorded
            HAVING max(relfilenode) IS DISTINCT FROM recorded AND count(oid) > 0) AS files
     WHERE t.label = files.label
), judged AS MATERIALIZED (
    SELECT *, CASE WHEN relfilenode > recorded AND relfilenode <> oid AND reltuples <> 0
              THEN NOT EXISTS (SELECT FROM pg_attribute a WHERE attrelid = r.oid AND a.xmin = r.writer OFFSET 0)
               AND (reltuples < 0 OR coalesce(
                   (SELECT min(relfilenode::bigint) - r.relfilenode::bigint <= 2 FROM pg_class
                     WHERE oid = ANY (r.reltoastrelid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = r.oid))
                       AND xmin = r.writer), true)) ELSE false END AS is_renewed
      FROM tree r
)
SELECT label, source_oid, oid IS NULL, CASE WHEN is_renewed THEN oid END, writer, schema_name, table_name
  FROM (SELECT *, bool_or(is_renewed) OVER (PARTITION BY root) AS has_renewed FROM judged) AS r
 WHERE is_renewed OR NOT has_renewed AND coalesce(oid = root, true)
