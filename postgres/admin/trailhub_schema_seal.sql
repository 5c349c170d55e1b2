-- Comes after trailhub_schema_objects.sql. Statements that fail for an owner with fewer privileges, and that leave
-- other roles at most the right to read.
SELECT format('DO %L', format('BEGIN RAISE USING MESSAGE = %L; END',
                              format('the %s %s belongs to %s', kind, name, owner::regrole)))
  FROM objects WHERE NOT pg_has_role(owner, current_user, 'MEMBER')
 UNION ALL
SELECT format('REVOKE %s ON %s %s FROM %s CASCADE', privilege_type, CASE rank WHEN 1 THEN kind END, name,
              CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
  FROM objects, aclexplode(rights)
 WHERE pg_get_userbyid(owner) = current_user AND grantee <> owner AND privilege_type NOT IN ('SELECT', 'USAGE')
