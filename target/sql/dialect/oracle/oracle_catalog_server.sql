SELECT 'grant', 1, 'the user may not create tables', 'have an administrator run:',
       'GRANT CREATE TABLE TO "' || SYS_CONTEXT('USERENV', 'SESSION_USER') || '"'
  FROM dual
 WHERE NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege IN ('CREATE TABLE', 'CREATE ANY TABLE'))
 UNION ALL
SELECT 'grant', 1, 'the user may not create sequences, which trailhub_discards needs', 'have an administrator run:',
       'GRANT CREATE SEQUENCE TO "' || SYS_CONTEXT('USERENV', 'SESSION_USER') || '"'
  FROM dual
 WHERE NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege IN ('CREATE SEQUENCE', 'CREATE ANY SEQUENCE'))
 UNION ALL
SELECT 'grant', 0, 'the user has no quota in any tablespace, so its own tables can hold no rows',
       'have an administrator give it a quota, or run:',
       'GRANT UNLIMITED TABLESPACE TO "' || SYS_CONTEXT('USERENV', 'SESSION_USER') || '"'
  FROM dual
 WHERE NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege = 'UNLIMITED TABLESPACE')
   AND NOT EXISTS (SELECT 1 FROM user_ts_quotas WHERE max_bytes <> 0)
