-- Continues current_identities.sql. $1 is the source, and $2 its publication. For each of the relations $3, it gives:
-- whether it is published; whether trailhub has replaced its replica identity; whether it still has trailhub's; the
-- identity to restore; its earlier index, if that can no longer be used; and another publication that needs the current
-- identity. Takes no locks.
, restored AS (
    SELECT given.relation, number, earlier_identity, earlier_index, i.indexrelid, i.indkey, i.indnkeyatts,
           own_identity IS NOT NULL AND (own_identity, own_index) IS DISTINCT FROM (earlier_identity, earlier_index)
               AS is_replaced,
           own_identity = identity AND own_index IS NOT DISTINCT FROM index AS is_ours
      FROM unnest($3::oid[]) WITH ORDINALITY AS given(relation, number)
      LEFT JOIN present USING (relation)
      LEFT JOIN trailhub.prepared_tables t ON t.relation = given.relation AND t.source = $1
      LEFT JOIN (pg_index i JOIN pg_class x ON x.oid = i.indexrelid)
        ON i.indrelid = given.relation AND indisunique AND indimmediate AND indisvalid
       AND indpred IS NULL AND indexprs IS NULL
       AND CASE earlier_identity WHEN 'd' THEN indisprimary WHEN 'i' THEN quote_ident(x.relname) = earlier_index END
       AND NOT EXISTS (SELECT FROM pg_attribute
                        WHERE attrelid = i.indrelid AND attnum = ANY (indkey[:indnkeyatts - 1]) AND NOT attnotnull)
), publisher AS (
    SELECT r.relation, p.pubname, entry.oid AS entry
      FROM restored r
     CROSS JOIN LATERAL (SELECT r.relation UNION SELECT relid FROM pg_partition_ancestors(r.relation)) AS member(oid)
      JOIN pg_class c ON c.oid = member.oid
      JOIN pg_publication p ON p.pubname <> $2 AND (p.pubupdate OR p.pubdelete)
      LEFT JOIN pg_publication_rel entry ON entry.prpubid = p.oid AND entry.prrelid = c.oid
     WHERE entry.oid IS NOT NULL OR p.puballtables
        -- A publication of a whole schema. PostgreSQL 14 has no catalog for those, so this reads pg_depend.
        OR EXISTS (SELECT FROM pg_depend a JOIN pg_depend b USING (classid, objid)
                    WHERE classid = to_regclass('pg_catalog.pg_publication_namespace')
                      AND (a.refclassid, a.refobjid) = ('pg_publication'::regclass, p.oid)
                      AND (b.refclassid, b.refobjid) = ('pg_namespace'::regclass, c.relnamespace))
)
SELECT EXISTS (SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
                WHERE pubname = $2 AND prrelid = r.relation),
       is_replaced, is_ours,
       CASE WHEN earlier_identity = 'f' THEN 'FULL' WHEN earlier_identity = 'n' THEN 'NOTHING'
            WHEN earlier_identity = 'i' AND indexrelid IS NOT NULL THEN 'USING INDEX ' || earlier_index
            ELSE 'DEFAULT' END,
       CASE WHEN indexrelid IS NULL THEN earlier_index END,
       (SELECT min(quote_ident(pubname)) FROM publisher p
         WHERE p.relation = r.relation AND earlier_identity <> 'f'
           -- The table would have no identity; or the publication is trailhub's, and its rules are not known here; or
           -- its row filter has a column that would not be logged.
           AND (indexrelid IS NULL OR starts_with(pubname, 'trailhub_') OR EXISTS (
                SELECT FROM pg_depend JOIN pg_attribute named ON (attrelid, attnum) = (refobjid, refobjsubid)
                  JOIN pg_attribute own ON (own.attrelid, own.attname) = (r.relation, named.attname)
                 WHERE (classid, objid, refclassid) = ('pg_publication_rel'::regclass, entry, 'pg_class'::regclass)
                   AND own.attnum <> ALL (indkey[:indnkeyatts - 1]))))
  FROM restored r ORDER BY number
