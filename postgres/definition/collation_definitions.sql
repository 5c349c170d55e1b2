-- How to create the collation whose OID is $1. The columns differ between versions; as JSON, a missing one is NULL.
SELECT CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
       coalesce(fields->>'colllocale', fields->>'colliculocale', fields->>'collcollate'),
       CASE collprovider WHEN 'c' THEN collctype END, fields->>'collicurules', collisdeterministic
  FROM pg_collation c, to_jsonb(c) AS fields
 WHERE oid = $1
