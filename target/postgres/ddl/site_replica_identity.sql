-- Finds those of the tables $1, and their partitions, that are published and lack a usable replica identity. For each,
-- returns its table's index in $1, its name, an identity that would work, the first generated column that is in the
-- way, whether that column is stored, and a publication that omits it.
WITH leaf AS (
    SELECT w.place - 1 AS place, c.*
      FROM unnest($1::text[]) WITH ORDINALITY AS w(label, place),
           LATERAL (SELECT to_regclass(label) UNION SELECT relid FROM pg_partition_tree(to_regclass(label))) AS part(oid)
      JOIN pg_class c ON c.oid = part.oid AND c.relkind = 'r'
), suspect AS MATERIALIZED (
    SELECT *, pg_get_replica_identity_index(oid) AS identity_index FROM leaf
     WHERE relreplident <> 'f' AND pg_get_replica_identity_index(oid) IS NULL
        OR current_setting('server_version_num')::int >= 180000
           AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = leaf.oid AND attgenerated <> '')
), published AS MATERIALIZED (
    SELECT format('%I.%I', schemaname, tablename) AS label,
           CASE WHEN to_jsonb(p) ->> 'pubgencols' = 'n' THEN quote_ident(pubname) END AS omits_generated
      FROM pg_publication p JOIN pg_publication_tables USING (pubname)
     WHERE (pubupdate OR pubdelete) AND EXISTS (TABLE suspect)
)
SELECT s.place, s.oid::regclass,
       CASE WHEN cardinality(unsent.numbers) = 0 THEN 'FULL' ELSE (
            SELECT format('USING INDEX %I', x.relname) FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid
             WHERE i.indrelid = s.oid AND i.indisunique AND i.indimmediate AND i.indisvalid AND i.indpred IS NULL
               AND i.indexprs IS NULL AND NOT i.indkey::int2[] && unsent.numbers
               AND NOT EXISTS (SELECT FROM pg_attribute
                                WHERE attrelid = s.oid AND attnum = ANY (i.indkey::int2[]) AND NOT attnotnull)
             ORDER BY NOT i.indisprimary, x.relname LIMIT 1) END,
       (SELECT attname FROM pg_attribute WHERE attrelid = s.oid AND attnum = unsent.numbers[1]),
       (SELECT attgenerated = 's' FROM pg_attribute WHERE attrelid = s.oid AND attnum = unsent.numbers[1]),
       p.omits_generated
  FROM suspect s,
       LATERAL (SELECT count(*), min(omits_generated) FROM published
                 WHERE label IN (SELECT s.oid::regclass::text UNION SELECT relid::text FROM pg_partition_ancestors(s.oid))
               ) AS p(count, omits_generated),
       LATERAL (SELECT ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = s.oid AND NOT attisdropped
                                AND (attgenerated = 'v' OR attgenerated = 's' AND p.omits_generated IS NOT NULL)
                              ORDER BY attnum)) AS unsent(numbers)
 WHERE p.count > 0
   AND CASE WHEN s.relreplident = 'f' THEN cardinality(unsent.numbers) > 0
            ELSE coalesce((SELECT indkey::int2[] && unsent.numbers FROM pg_index WHERE indexrelid = s.identity_index), true) END
