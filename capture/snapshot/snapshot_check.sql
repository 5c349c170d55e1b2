-- Run it with the relations $1 locked under the names $2. They hold the rows of the table $3. Gives whether the
-- snapshot still sees their rows, and whether they are still defined as it sees them. A table that was rewritten or
-- truncated since the snapshot would read as empty, and a name may now belong to another table or column. The
-- functions that it calls see the current catalog, and a catalog row that has changed since has a committed xmax.
WITH leaf AS (SELECT * FROM ROWS FROM (unnest($1::oid[]), unnest($2::text[])) AS l(oid, name)),
     oldest AS (SELECT pg_snapshot_xmin(pg_current_snapshot()) AS id),
     changer AS (
    SELECT xmax AS id FROM pg_attribute WHERE attrelid = ANY ($1 || $3::oid) AND attnum > 0
     UNION ALL SELECT xmax FROM pg_class WHERE oid = $3 AND oid <> ALL ($1)
     UNION ALL SELECT xmax FROM pg_attrdef WHERE adrelid = $3
     UNION ALL SELECT xmax FROM pg_index WHERE indrelid = $3
)
SELECT coalesce(bool_and(coalesce(c.relfilenode = pg_relation_filenode(c.oid), false)), true),
       coalesce(bool_and(coalesce(to_regclass(leaf.name) = c.oid, false)), true)
       AND NOT EXISTS (
           SELECT FROM changer, oldest
            WHERE CASE WHEN changer.id <> 0 AND age(changer.id) BETWEEN -1000000000 AND age(oldest.id::xid)
                       THEN pg_xact_status((oldest.id::text::int8 + age(oldest.id::xid) - age(changer.id))::text::xid8)
                            = 'committed' END)
  FROM leaf LEFT JOIN pg_class c USING (oid)
