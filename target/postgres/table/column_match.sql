-- Returns the columns of the target's tables $1, in that order. For a column of the table's index in $2, also returns
-- its place and operators in that index. Takes no locks.
SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), format_type(t.oid, -1), format_type(t.oid, t.typmod),
       a.atttypid, t.oid, t.typmod, t.typarray <> 0, a.attgenerated <> '', a.attidentity = 'a',
       (a.attnotnull OR t.not_null) AND NOT a.atthasdef AND a.attidentity = '' AND NOT t.has_default,
       -- The schema of a base type that an extension provides, or of an array of one.
       CASE WHEN t.oid >= 16384 THEN
           (SELECT e.typnamespace::regnamespace FROM pg_type e
              JOIN pg_depend d ON d.classid = 'pg_type'::regclass AND d.objid = e.oid AND d.deptype = 'e'
             WHERE e.oid = CASE WHEN t.typarray = 0 THEN t.typelem ELSE t.oid END AND e.typtype = 'b')
       END,
       k.place, k.operators[3], k.operators[CASE WHEN k.descends THEN 2 ELSE 4 END],
       'USING ' || k.operators[CASE WHEN k.descends THEN 5 ELSE 1 END]
           || CASE WHEN k.nulls_first THEN ' NULLS FIRST' ELSE ' NULLS LAST' END,
       a.atthasdef AND a.attgenerated = ''
  FROM ROWS FROM (unnest($1::oid[]), unnest($2::oid[])) WITH ORDINALITY AS w(relation, index, number)
  JOIN pg_attribute a ON a.attrelid = w.relation AND a.attnum > 0 AND NOT a.attisdropped
 CROSS JOIN LATERAL (
        WITH RECURSIVE typed AS (
            SELECT oid, a.atttypmod AS typmod, typtype, typbasetype, typtypmod, typarray, typelem,
                   typnotnull AS not_null, typdefault IS NOT NULL AS has_default
              FROM pg_type WHERE oid = a.atttypid
             UNION ALL
            SELECT b.oid, typed.typtypmod, b.typtype, b.typbasetype, b.typtypmod, b.typarray, b.typelem,
                   not_null OR b.typnotnull, has_default
              FROM typed, LATERAL (SELECT * FROM pg_type WHERE oid = typed.typbasetype OFFSET 0) AS b
             WHERE typed.typtype = 'd'
        )
        SELECT * FROM typed WHERE typtype <> 'd' LIMIT 1) AS t
  LEFT JOIN LATERAL (
        -- The operators are by B-tree strategy: <, <=, =, >=, >.
        SELECT n AS place, i.indoption[n] & 1 = 1 AS descends, i.indoption[n] & 2 = 2 AS nulls_first,
               ARRAY(SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
                       FROM pg_opclass l
                       JOIN pg_amop p ON p.amopfamily = l.opcfamily AND p.amoplefttype = l.opcintype
                                     AND p.amoprighttype = l.opcintype
                       JOIN pg_operator o ON o.oid = p.amopopr
                      WHERE l.oid = i.indclass[n] ORDER BY p.amopstrategy) AS operators
          FROM pg_index i, generate_series(0, i.indnkeyatts - 1) AS n
         WHERE i.indexrelid = w.index AND i.indkey[n] = a.attnum LIMIT 1) AS k ON true
 ORDER BY w.number, a.attnum
