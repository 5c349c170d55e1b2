-- Finds the target's sequence for each of the source's. $8 is the source. The first of these that exists is taken:
--   1. the identity of the column $2 of the table $1;
--   2. the sequence in the default of the column $7 of the table $6;
--   3. one that the column $2 owns, if $5 says that the source's has an owner;
--   4. the one named $3.$4.
-- A missing sequence has a row too, whose last column says whether a spoke created the table that should own it.
WITH ours AS NOT MATERIALIZED (
    SELECT c.oid, o.source FROM trailhub.created_objects o, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
     WHERE kind IN ('table', 'sequence') AND (schema_name, object_name) = (nspname, relname)
), ownership AS NOT MATERIALIZED (
    SELECT objid AS sequence, refobjid AS relation, refobjsubid AS attnum, deptype = 'i' AS is_identity FROM pg_depend
     WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype IN ('a', 'i') AND refobjsubid > 0
)
SELECT s.seqrelid::regclass, format_type(s.seqtypid, NULL), s.seqincrement, s.seqmin, s.seqmax, s.seqstart, s.seqcycle,
       has_table_privilege(s.seqrelid, 'SELECT') AND has_table_privilege(s.seqrelid, 'UPDATE'), pg_has_role(c.relowner, 'USAGE'),
       -- Whether it is the best match for that sequence, and whether a spoke created the sequence or its table.
       row_number() OVER (PARTITION BY s.seqrelid ORDER BY match.rank, w.place) = 1,
       EXISTS (SELECT FROM ours WHERE oid = s.seqrelid) OR EXISTS (SELECT FROM ours WHERE oid = owner.relation),
       (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace), c.relname,
       owner.is_identity, (owner.relation, owner.attnum) = (a.attrelid, a.attnum), a.attnum IS NOT NULL,
       -- Another relation that has the source's name, and whether that is a sequence which a spoke created for this
       -- source.
       nullif(same_name.oid, s.seqrelid),
       same_name.relkind = 'S' AND EXISTS (
           SELECT FROM ours WHERE source = $8
              AND oid = coalesce((SELECT relation FROM ownership WHERE sequence = same_name.oid), same_name.oid)),
       EXISTS (SELECT FROM ours WHERE oid = a.attrelid)
  FROM ROWS FROM (unnest($1::text[]), unnest($2::name[]), unnest($3::name[]), unnest($4::name[]), unnest($5::bool[]),
                  unnest($6::text[]), unnest($7::name[]))
           WITH ORDINALITY AS w(label, attname, schema, name, is_owned, drawing_label, drawing_attname, place)
  LEFT JOIN LATERAL (SELECT attrelid, attnum FROM pg_attribute
                      WHERE attrelid = to_regclass(nullif(w.label, '')) AND attname = w.attname AND attgenerated = ''
                        AND w.is_owned OFFSET 0) AS a ON true
  LEFT JOIN LATERAL (SELECT c.oid, c.relkind FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                      WHERE (nspname, relname) = (w.schema, w.name) OFFSET 0) AS same_name ON true
  LEFT JOIN LATERAL (
       SELECT * FROM (
           SELECT sequence, CASE WHEN is_identity THEN 1 WHEN sequence = same_name.oid THEN 3 ELSE 4 END FROM ownership
            WHERE (relation, attnum) = (a.attrelid, a.attnum)
              -- A sequence that a default uses matches only if the source's column has such a default too.
              AND (is_identity OR (w.drawing_label, w.drawing_attname) = (w.label, w.attname) OR NOT EXISTS (
                   SELECT FROM pg_depend WHERE (refclassid, refobjid, classid) = ('pg_class'::regclass, sequence, 'pg_attrdef'::regclass)))
            UNION ALL
           SELECT d.refobjid, 2
             FROM pg_attribute u JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (u.attrelid, u.attnum)
             JOIN pg_depend d ON (d.classid, d.objid) = (f.tableoid, f.oid) AND d.refclassid = 'pg_class'::regclass
            WHERE u.attrelid = to_regclass(nullif(w.drawing_label, '')) AND u.attname = w.drawing_attname
              AND u.attgenerated = '' AND (w.label <> '' OR EXISTS (SELECT FROM ours WHERE oid = d.refobjid))
              AND (SELECT count(*) FROM pg_depend WHERE (classid, objid) = (f.tableoid, f.oid) AND deptype = 'n') = 1
            UNION ALL
           SELECT same_name.oid, 5) AS candidate(oid, rank)
        WHERE EXISTS (SELECT FROM pg_sequence WHERE seqrelid = candidate.oid) ORDER BY rank LIMIT 1) AS match ON true
  LEFT JOIN LATERAL (SELECT * FROM pg_sequence WHERE seqrelid = match.oid OFFSET 0) AS s ON true
  LEFT JOIN LATERAL (SELECT relname, relnamespace, relowner FROM pg_class WHERE oid = match.oid OFFSET 0) AS c ON true
  LEFT JOIN LATERAL (SELECT * FROM ownership WHERE sequence = match.oid LIMIT 1) AS owner ON true
 ORDER BY w.place
