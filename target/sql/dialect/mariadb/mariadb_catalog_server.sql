SELECT 'standby', 1, 'the target is read-only', 'point the dsn at the primary, or run there:', 'SET GLOBAL read_only = 0'
  FROM DUAL WHERE @@global.read_only NOT IN ('0', 'OFF')
