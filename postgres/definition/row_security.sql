-- Whether the table $1 has row security, and its policies: a row for each of a policy's roles, or one for PUBLIC.
SELECT c.relrowsecurity, c.relforcerowsecurity, p.oid, p.polname, NOT p.polpermissive,
       CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
       pg_get_expr(p.polqual, c.oid), pg_get_expr(p.polwithcheck, c.oid),
       -- The numbers of the columns that it reads; whether it reads the whole row; whether it queries a table.
       (SELECT string_agg(refobjsubid::text, ' ') FROM pg_depend
         WHERE classid = p.tableoid AND objid = p.oid AND refclassid = c.tableoid AND refobjid = c.oid AND refobjsubid <> 0),
       concat(p.polqual, p.polwithcheck) ~ ':varattno 0 ', concat(p.polqual, p.polwithcheck) ~ ':relid [1-9]',
       r.rolname
  FROM pg_class c
  LEFT JOIN pg_policy p ON p.polrelid = c.oid
  LEFT JOIN pg_roles r ON r.oid = ANY (p.polroles)
 WHERE c.oid = $1::regclass
 ORDER BY p.polname, r.rolname
