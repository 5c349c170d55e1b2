-- If the table $1 belongs to an extension, returns the end of a FROM clause that keeps only the rows that users added.
-- Those are the rows that pg_dump would save, without any that the extension's script wrote.
SELECT CASE WHEN d.objid = ANY (e.extconfig)
            THEN format('%s%s) AS added WHERE xmin <> %L', e.extcondition[array_position(e.extconfig, d.objid)], E'\n', d.xmin)
            ELSE 'LIMIT 0) AS added' END
  FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
 WHERE d.classid = 'pg_class'::regclass AND d.objid = $1 AND d.objsubid = 0 AND d.deptype = 'e'
