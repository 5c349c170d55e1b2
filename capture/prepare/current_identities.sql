present AS NOT MATERIALIZED (
    SELECT c.oid AS relation, c.relreplident AS identity, quote_ident(x.relname) AS index FROM pg_class c
      LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisreplident LEFT JOIN pg_class x ON x.oid = i.indexrelid)
