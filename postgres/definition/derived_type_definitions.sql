-- How to create the domain, range or multirange whose OID is $1.
SELECT format_type(i.oid, t.typtypmod),
       nullif(coalesce(r.rngcollation, t.typcollation), i.typcollation)::regcollation,
       r.rngmultitypid::regtype,
       (SELECT nspname FROM pg_type u JOIN pg_namespace s ON s.oid = u.typnamespace WHERE u.oid = r.rngmultitypid),
       (SELECT format('%s.%I', opcnamespace::regnamespace, opcname) FROM pg_opclass
         WHERE oid = r.rngsubopc AND NOT opcdefault),
       CASE WHEN r.rngsubdiff::oid BETWEEN 1 AND 16383 THEN r.rngsubdiff END,
       nullif(r.rngcanonical::oid, 0)::regproc, r.rngcollation = 100
  FROM pg_type t
  LEFT JOIN pg_range r ON r.rngtypid = t.oid
  LEFT JOIN pg_range m ON m.rngmultitypid = t.oid
  JOIN pg_type i ON i.oid = coalesce(r.rngsubtype, m.rngtypid, t.typbasetype)
 WHERE t.oid = $1
