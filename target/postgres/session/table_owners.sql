-- Finds those of the tables $1.$2, and of their partitions, whose owner could gain a superuser's privileges through
-- this session. It checks session_user, because the owner's code can undo a SET ROLE. Takes no locks.
WITH RECURSIVE tree AS (
    SELECT c.oid AS root, c.oid, c.relowner, c.relkind
      FROM ROWS FROM (unnest($1::name[]), unnest($2::name[])) AS w(schema, name),
           LATERAL (SELECT * FROM pg_class WHERE relname = w.name
                       AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = w.schema) OFFSET 0) AS c
     UNION ALL
    SELECT root, c.oid, c.relowner, c.relkind
      FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid OFFSET 0) AS i,
           LATERAL (SELECT * FROM pg_class WHERE oid = i.inhrelid OFFSET 0) AS c
     WHERE tree.relkind = 'p'
)
SELECT root, oid::regclass, relowner::regrole, quote_ident(session_user)
  FROM tree
 WHERE CASE WHEN pg_has_role(relowner, session_user, 'MEMBER') THEN false
            ELSE (SELECT bool_or(pg_has_role(session_user, r.oid, 'MEMBER'))
                         AND NOT bool_or(pg_has_role(relowner, r.oid, 'MEMBER')) FROM pg_roles r WHERE rolsuper) END
