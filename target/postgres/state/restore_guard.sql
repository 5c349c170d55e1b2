-- Stores the highest file number of each live table of the source $1 and its partitions. The key contains the table's
-- OID, so a restored target state starts without a number. Returns each table, whether it is gone, and each of its
-- partitions (or itself) that may have been truncated since, with the transaction that did it. Takes no locks.
-- ALTER TABLE, VACUUM FULL and CLUSTER also give a table a new file. ALTER TABLE is recognised because it writes to
-- pg_attribute. The other two count the rows, and use up OIDs for a temporary table, so that the indexes' files do not
-- get the next numbers.
-- Unless $2 is empty, only the tables with those labels are checked.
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
