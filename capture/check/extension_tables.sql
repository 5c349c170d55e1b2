-- The relations that belong to an extension, and its name. Takes no locks.
SELECT d.objid, quote_ident(e.extname)
  FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
 WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_extension'::regclass AND d.deptype = 'e'
