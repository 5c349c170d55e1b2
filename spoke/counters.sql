-- The target's sequence for each of the source's: the one that the column $2 of the table $1 owns, if $5 says so, or
-- has as its default, or else the one with the schema $3 and the name $4.
-- With it, whether a spoke has created it or its owner.
SELECT w.place - 1, s.seqrelid::regclass, format_type(s.seqtypid, NULL), s.seqincrement, s.seqmin, s.seqmax, s.seqcycle,
       has_table_privilege(s.seqrelid, 'SELECT') AND has_table_privilege(s.seqrelid, 'UPDATE'),
       EXISTS (SELECT FROM trailhub.created_objects o, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                WHERE c.oid = coalesce(owned.owner, s.seqrelid) AND kind IN ('table', 'sequence')
                  AND (schema_name, object_name) = (nspname, relname)),
       (SELECT relname FROM pg_class WHERE oid = s.seqrelid)
  FROM ROWS FROM (unnest($1::text[]), unnest($2::name[]), unnest($3::name[]), unnest($4::name[]), unnest($5::bool[]))
           WITH ORDINALITY AS w(label, attname, schema, name, is_owned, place)
  LEFT JOIN LATERAL (
       SELECT tied.objid, tied.owner FROM pg_attribute a, LATERAL (
              SELECT objid, refobjid, CASE deptype WHEN 'i' THEN 1 ELSE 2 END FROM pg_depend
               WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
                 AND classid = refclassid AND deptype IN ('a', 'i') AND w.is_owned
               UNION ALL
              SELECT d.refobjid, NULL, 3 FROM pg_attrdef f JOIN pg_depend d ON (d.classid, d.objid) = (f.tableoid, f.oid)
               WHERE (f.adrelid, f.adnum) = (a.attrelid, a.attnum) AND d.refclassid = 'pg_class'::regclass
                 AND (SELECT count(*) FROM pg_depend WHERE (classid, objid) = (f.tableoid, f.oid) AND deptype = 'n') = 1) AS tied(objid, owner, rank)
        WHERE a.attrelid = to_regclass(nullif(w.label, '')) AND a.attname = w.attname AND a.attgenerated = ''
          AND EXISTS (SELECT FROM pg_sequence WHERE seqrelid = tied.objid) ORDER BY rank LIMIT 1) AS owned ON true
 CROSS JOIN LATERAL (
        SELECT * FROM pg_sequence WHERE seqrelid = coalesce(
            owned.objid, (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                           WHERE (nspname, relname) = (w.schema, w.name))) OFFSET 0) AS s
