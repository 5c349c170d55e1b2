WITH objects(rank, kind, name, owner, rights) AS (
    SELECT 1, 'schema', 'trailhub', nspowner, nspacl FROM pg_namespace WHERE nspname = 'trailhub'
     UNION ALL
    SELECT 2, CASE WHEN relkind IN ('v', 'm') THEN 'view' ELSE 'table' END, format('trailhub.%I', relname), relowner, relacl
      FROM pg_class WHERE relnamespace = to_regnamespace('trailhub') AND relkind NOT IN ('i', 'I')
     UNION ALL
    SELECT 3, 'function', format('of the trigger %I on trailhub.%I', tgname, relname), proowner, NULL
      FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN pg_proc p ON p.oid = tgfoid
     WHERE relnamespace = to_regnamespace('trailhub')
     UNION ALL
    SELECT 3, 'function', format('trailhub.%I', proname), proowner, NULL FROM pg_proc WHERE pronamespace = to_regnamespace('trailhub'))
