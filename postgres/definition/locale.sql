-- How this database's default locale changes case, and how it orders. Few languages have their own rules for case.
-- Then the versions of libc, ICU and the built-in provider.
-- The columns differ between versions; as JSON, a missing one is NULL.
SELECT CASE WHEN ctype IN ('c', 'posix') THEN 'C'
            ELSE concat_ws(' ', CASE WHEN provider = 'i' OR ctype = 'pg_unicode_fast' THEN 'full' ELSE 'simple' END,
                           substring(ctype FROM '^(tr|az|lt|el)(?![a-z])')) END,
       CASE WHEN provider = 'b' OR ordering IN ('c', 'posix', 'c.utf8') THEN 'C'
            ELSE concat_ws(' ', provider, ordering, fields->>'daticurules') END,
       -- PostgreSQL reports a library's version only for a collation, and not for C.UTF-8.
       (SELECT pg_collation_actual_version(min(oid)) FROM pg_collation
         WHERE collprovider = 'c' AND collcollate::text !~* '^(c|posix|ucs_basic)(\.|$)'),
       (SELECT pg_collation_actual_version(min(oid)) FROM pg_collation WHERE collname = 'und-x-icu'),
       current_setting('server_version_num')::int / 10000
  FROM pg_database d, to_jsonb(d) AS fields,
       coalesce(fields->>'datlocprovider', 'c') AS provider,
       coalesce(fields->>'datlocale', fields->>'daticulocale') AS own,
       replace(lower(coalesce(own, datctype::text) COLLATE "C"), 'utf-8', 'utf8') AS ctype,
       replace(lower(coalesce(own, datcollate::text) COLLATE "C"), 'utf-8', 'utf8') AS ordering
 WHERE datname = current_database()
