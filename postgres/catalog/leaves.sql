-- The leaves of the tables whose OIDs are $1, and their state in the publication $2. A leaf is a relation whose rows a
-- SELECT of the table reads. A child by inheritance that is in $1 itself is not a leaf, and neither are its children.
-- If $3 is not empty, the search descends only through the relations in $3.
-- Unlike pg_partition_tree(), this takes no locks, except on a child whose generated column has another parse tree.
WITH RECURSIVE tree AS (
    SELECT oid AS root, oid, 'true' COLLATE "C" AS bounds FROM unnest($1::oid[]) AS oid
     UNION
    SELECT tree.root, i.inhrelid, tree.bounds || ' AND ' || (
           -- The bounds, but only if every target evaluates them as the source does.
           SELECT CASE WHEN bound ^@ 'FOR VALUES IN ('
                       THEN format('array_position(ARRAY[%s]::%s[], %s%s) IS NOT NULL', left(substr(bound, 16), -1), type,
                                   value, CASE WHEN a.attcollation <> 0 THEN ' COLLATE "C"' END)
                       WHEN bound ^@ 'FOR VALUES FROM (' AND a.attcollation = 0
                       THEN concat(value, ' IS NOT NULL',
                                   ' AND ' || value || ' >= ' || nullif(substr(split_part(bound, ') TO (', 1), 18), 'MINVALUE'),
                                   ' AND ' || value || ' < ' || nullif(left(split_part(bound, ') TO (', 2), -1), 'MAXVALUE')) END
             FROM pg_partitioned_table k JOIN pg_attribute a ON a.attrelid = k.partrelid AND a.attnum = k.partattrs[0],
                  pg_get_expr(c.relpartbound, 0) AS bound, format_type(a.atttypid, -1) AS type,
                  format('"%s"::%s', replace(a.attname, '"', '""'), type) AS value
            WHERE k.partrelid = tree.oid AND k.partnatts = 1 AND bound ~ '^[ -~]*\Z'
              AND a.atttypid = ANY ('{bool, int2, int4, int8, numeric, date, timestamp, timestamptz, uuid, text, varchar,
                                      bpchar}'::regtype[])
              AND (SELECT opcdefault FROM pg_opclass WHERE oid = k.partclass[0])
              AND NOT EXISTS (SELECT FROM pg_collation WHERE oid = k.partcollation[0] AND NOT collisdeterministic))
      FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending
       AND (cardinality($3::oid[]) = 0 OR i.inhrelid IN (SELECT unnest($3)))
      JOIN pg_class c ON c.oid = i.inhrelid AND c.relpersistence <> 't'
     WHERE c.relispartition OR c.oid NOT IN (SELECT unnest($1::oid[]))
)
SELECT tree.root, c.oid, n.nspname, c.relname, format('%I.%I', n.nspname, c.relname),
       c.relkind = 'r' AND c.relpersistence = 'p', c.relfilenode, c.relreplident,
       -- Its row in the publication, or else that of its partitioned table. NULL if that has a row filter or a column
       -- list.
       (SELECT CASE WHEN NOT jsonb_strip_nulls(to_jsonb(pr)) ?| '{prqual, prattrs}' THEN pr.oid END
          FROM pg_publication p, unnest(ARRAY[c.oid, CASE WHEN c.relispartition THEN tree.root END]) AS member,
               LATERAL (SELECT * FROM pg_publication_rel WHERE prrelid = member AND prpubid = p.oid OFFSET 0) AS pr
         WHERE p.pubname = $2 AND p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate AND NOT p.pubviaroot
         ORDER BY member <> c.oid LIMIT 1),
       -- While it was detached, or the publication was narrower, its changes were not published.
       concat((SELECT xmin FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition), ' ',
              (SELECT xmin FROM pg_publication WHERE pubname = $2),
              -- If a table gains a column that a child already had, the child's values appear in it.
              CASE WHEN is_child THEN concat(ARRAY(SELECT xmin FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno),
                  ARRAY(SELECT attnum FROM pg_attribute
                         WHERE attrelid = c.oid AND attinhcount + attislocal::int > 1 ORDER BY attnum)) END),
       CASE WHEN c.oid <> tree.root THEN substr(tree.bounds, length('true AND ') + 1) END,
       -- A column that a child does not generate as its table does.
       CASE WHEN is_child THEN (
           SELECT min(quote_ident(own.attname))
             FROM pg_attribute own JOIN pg_attribute a ON a.attrelid = tree.root AND a.attname = own.attname
            WHERE own.attrelid = c.oid AND NOT own.attisdropped
              AND CASE WHEN own.attgenerated <> a.attgenerated THEN true WHEN own.attgenerated <> '' THEN (
                       SELECT CASE WHEN count(DISTINCT concat(
                                  regexp_replace(adbin::text, ':(location|varattno|varattnosyn) -?\d+', '', 'g'),
                                  ARRAY(SELECT attname FROM regexp_matches(adbin::text, ':varattno (\d+)', 'g')
                                               WITH ORDINALITY AS used(number, place)
                                          JOIN pg_attribute ON attrelid = adrelid AND attnum = number[1]::int
                                         ORDER BY place))) > 1
                              THEN (SELECT count(DISTINCT pg_get_expr(adbin, adrelid)) > 1 FROM pg_attrdef
                                     WHERE (adrelid, adnum) IN ((own.attrelid, own.attnum), (a.attrelid, a.attnum))) END
                         FROM pg_attrdef
                        WHERE (adrelid, adnum) IN ((own.attrelid, own.attnum), (a.attrelid, a.attnum))) END) END
  FROM tree
  JOIN pg_class c ON c.oid = tree.oid AND c.relkind <> 'p'
  JOIN pg_namespace n ON n.oid = c.relnamespace,
       LATERAL (SELECT c.oid <> tree.root AND NOT c.relispartition) AS kind(is_child)
 ORDER BY tree.root, c.oid
