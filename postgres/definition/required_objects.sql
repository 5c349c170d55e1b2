-- All objects that the table $1 depends on and that are not built in, each after those that it depends on. Or the same
-- for the types $2, the collations $3, the extensions $4 and the types with the OIDs $5, including those objects
-- themselves. Ignores the table's columns $6 and indexes $7. money counts as not built in: see money.h.
WITH RECURSIVE reached (class, oid, depth, holds_values) AS (
    SELECT 'pg_type'::regclass, reltype, 0, true FROM pg_class WHERE oid = to_regclass(nullif($1, ''))
     UNION
    SELECT d.refclassid, d.refobjid, 1, false
      FROM pg_index i JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = i.indexrelid
     WHERE i.indrelid = to_regclass(nullif($1, '')) AND i.indisvalid AND d.refclassid <> d.classid
       AND (SELECT relname <> ALL ($7::name[]) FROM pg_class WHERE oid = i.indexrelid)
     UNION SELECT 'pg_type', to_regtype(label), 1, true FROM unnest($2::text[]) AS label
     UNION SELECT 'pg_type', unnest($5::oid[]), 1, true
     UNION SELECT 'pg_collation', to_regcollation(label), 1, true FROM unnest($3::text[]) AS label
     UNION SELECT 'pg_extension', oid, 1, true FROM pg_extension WHERE extname = ANY ($4::name[])
     UNION
    SELECT next.class, next.oid, r.depth + 1, r.holds_values AND next.holds_values
      FROM reached r
      LEFT JOIN pg_type t ON r.class = 'pg_type'::regclass AND t.oid = r.oid,
      LATERAL (
            SELECT 'pg_type'::regclass, unnest(ARRAY[t.typelem, t.typbasetype]), true
             UNION ALL SELECT 'pg_collation', t.typcollation, true
             UNION ALL SELECT 'pg_type', rngtypid, true FROM pg_range WHERE rngmultitypid = t.oid
             UNION ALL
            SELECT unnest('{pg_type,pg_collation,pg_opclass}'::regclass[]),
                   unnest(ARRAY[rngsubtype, rngcollation, rngsubopc]), true
              FROM pg_range WHERE rngtypid = t.oid
             UNION ALL
            SELECT unnest('{pg_type,pg_collation}'::regclass[]), unnest(ARRAY[atttypid, attcollation]), true
              FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
               AND (r.depth > 0 OR attname <> ALL ($6::name[]))
             UNION ALL
            -- What a generation expression uses is recorded for the column on 14, and for its default later.
            SELECT d.refclassid, d.refobjid, false
              FROM pg_attribute a
              JOIN pg_attrdef f ON f.adrelid = a.attrelid AND f.adnum = a.attnum
              JOIN pg_depend d ON (d.classid, d.objid, d.objsubid) IN (('pg_attrdef'::regclass, f.oid, 0),
                                                                       ('pg_class'::regclass, a.attrelid, a.attnum))
             WHERE a.attrelid = t.typrelid AND a.attgenerated <> '' AND d.refclassid <> 'pg_class'::regclass
               AND (r.depth > 0 OR a.attname <> ALL ($6::name[]))
             UNION ALL
            -- From a member to its extension, and from that to those it requires.
            SELECT refclassid, refobjid, true FROM pg_depend
             WHERE classid = r.class AND objid = r.oid AND refclassid = 'pg_extension'::regclass AND r.depth > 0
               AND deptype IN ('e', 'n')
      ) AS next (class, oid, holds_values)
     -- Generation expressions can form a cycle. The collations are none, "default", "C" and "POSIX".
     WHERE r.depth < 200
       AND (next.oid >= 16384 OR next.class = 'pg_type'::regclass AND next.oid IN ('money'::regtype, 'money[]'::regtype)
            OR next.class = 'pg_collation'::regclass AND next.oid NOT IN (0, 100, 950, 951))
), needed AS (
    SELECT class, oid, max(depth) AS depth, bool_or(holds_values) AS holds_values,
           (SELECT extname FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
             WHERE classid = class AND objid = reached.oid AND deptype = 'e') AS extension
      FROM reached GROUP BY class, oid HAVING min(depth) > 0
)
SELECT o.kind, n.oid, s.nspname, o.name, o.label, quote_ident(s.nspname), n.extension, n.holds_values
  FROM needed n,
  LATERAL (
        SELECT CASE t.typtype
                   WHEN 'e' THEN 'ENUM' WHEN 'd' THEN 'DOMAIN' WHEN 'r' THEN 'RANGE' WHEN 'm' THEN 'MULTIRANGE'
                   WHEN 'c' THEN (SELECT CASE WHEN relkind IN ('r', 'p') THEN 'ROW_TYPE' ELSE 'COMPOSITE' END
                                    FROM pg_class WHERE oid = t.typrelid)
                   ELSE 'BASE_TYPE' END,
               t.typnamespace, t.typname, format_type(t.oid, NULL)
          FROM pg_type t WHERE n.class = 'pg_type'::regclass AND t.oid = n.oid AND t.typarray <> 0
         UNION ALL
        SELECT 'COLLATION', collnamespace, collname, oid::regcollation::text
          FROM pg_collation WHERE n.class = 'pg_collation'::regclass AND oid = n.oid
         UNION ALL
        SELECT 'EXTENSION', extnamespace, extname, quote_ident(extname)
          FROM pg_extension WHERE n.class = 'pg_extension'::regclass AND oid = n.oid
         UNION ALL
        SELECT 'ROUTINE', namespace, name, format('%s.%s', namespace::regnamespace, spelling)
          FROM (SELECT tableoid, oid, pronamespace, proname, quote_ident(proname) FROM pg_proc
                 UNION ALL SELECT tableoid, oid, opcnamespace, opcname, quote_ident(opcname) FROM pg_opclass
                 UNION ALL SELECT tableoid, oid, oprnamespace, oprname, oprname FROM pg_operator
               ) AS routine (class, oid, namespace, name, spelling)
         WHERE class = n.class AND oid = n.oid AND n.extension IS NOT NULL
  ) AS o (kind, namespace, name, label)
  JOIN pg_namespace s ON s.oid = o.namespace
 ORDER BY n.depth DESC, o.label
