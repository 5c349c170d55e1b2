-- For each relation in $1: whether the transaction $2 or a later one has put it into the publication $3 or under a
-- parent, and whether one may have changed its definition. A policy that is dropped leaves no trace. Takes no locks.
SELECT t.oid,
       EXISTS (SELECT FROM pg_inherits WHERE inhrelid = t.oid AND age(xmin) <= since)
       OR EXISTS (SELECT FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
                   WHERE pubname = $3 AND prrelid IN (t.oid, pg_partition_root(t.oid)) AND age(r.xmin) <= since),
       EXISTS (SELECT FROM pg_class WHERE oid = t.oid AND (age(xmin) <= since OR relrowsecurity))
       OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = t.oid AND age(xmin) <= since)
       OR EXISTS (SELECT FROM pg_attrdef WHERE adrelid = t.oid AND age(xmin) <= since)
       OR EXISTS (SELECT FROM pg_index i JOIN pg_class c ON c.oid = indexrelid
                   WHERE indrelid = t.oid AND least(age(i.xmin), age(c.xmin)) <= since)
       OR EXISTS (SELECT FROM pg_policy WHERE polrelid = t.oid)
       OR EXISTS (SELECT FROM pg_enum, age($2::xid) AS own(since) WHERE age(xmin) <= own.since)
  FROM unnest($1::oid[]) AS t(oid), age($2::xid) AS since
