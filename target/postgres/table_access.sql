-- Returns the statements that restore the grants, row security, publications and policies of the table $1 after it is
-- created again. Skips the policies in $2. The second column says whether the table would be more open without it.
SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', oid::regclass), true FROM pg_class
 WHERE oid = $1::regclass AND relrowsecurity
 UNION ALL
SELECT format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s%s', policyname, $1::regclass, permissive, cmd,
              (SELECT string_agg(quote_ident(role), ', ') FROM unnest(roles) AS role), ' USING (' || qual || ')',
              ' WITH CHECK (' || with_check || ')'), permissive = 'RESTRICTIVE'
  FROM pg_policies WHERE format('%I.%I', schemaname, tablename) = $1::regclass::text AND policyname <> ALL ($2::name[])
 UNION ALL
SELECT format('GRANT %s%s ON %s TO %s%s', privilege_type, columns, $1::regclass,
              CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
              CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), false
  FROM (SELECT relacl, '' FROM pg_class WHERE oid = $1::regclass
         UNION ALL
        SELECT attacl, format(' (%I)', attname) FROM pg_attribute WHERE attrelid = $1::regclass AND NOT attisdropped
       ) AS rights(list, columns), aclexplode(list)
 UNION ALL
SELECT format('ALTER PUBLICATION %I ADD TABLE %s', pubname, $1::regclass), false
  FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
 WHERE prrelid = $1::regclass AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NULL
