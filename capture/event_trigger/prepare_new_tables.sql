-- The replica identity for the relation $2, in the publication $1, if it cannot have FULL. The clause is '' if there is none,
-- and NULL if it can have FULL. It prefers an index that the owner had chosen. postgres/catalog/replica_identity.c decides
-- alike.
CREATE FUNCTION trailhub.ddl_instead_of_full(name, oid, OUT clause text, OUT earlier json) LANGUAGE plpgsql AS $$
DECLARE
    is_virtual boolean := EXISTS (SELECT FROM pg_attribute WHERE attrelid = $2 AND attgenerated = 'v' AND NOT attisdropped OFFSET 0);
    is_full boolean := (SELECT relreplident = 'f' FROM pg_class WHERE oid = $2);
BEGIN
    IF NOT is_virtual AND NOT EXISTS (SELECT FROM pg_publication WHERE pubname <> $1) THEN
        RETURN;
    ELSIF trailhub.ddl_full_obstacles(ARRAY[$2], $1) IS NULL THEN
        RETURN;
    ELSIF is_full THEN
        SELECT to_json(t) INTO earlier FROM trailhub.prepared_tables t WHERE relation = $2 AND own_identity = 'f' LIMIT 1;
    END IF;
    SELECT CASE WHEN indisprimary THEN 'DEFAULT' ELSE 'USING INDEX ' || name END INTO clause
      FROM pg_index, LATERAL (SELECT quote_ident(relname), relname FROM pg_class WHERE oid = indexrelid OFFSET 0) AS x(name)
     WHERE indrelid = $2 AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL
       AND NOT EXISTS (SELECT FROM pg_attribute
                        WHERE attrelid = $2 AND attnum = ANY (indkey[:indnkeyatts - 1]) AND NOT attnotnull OFFSET 0)
     ORDER BY name IS DISTINCT FROM earlier->>'earlier_index', NOT indisprimary, relname LIMIT 1;
    clause := CASE WHEN is_virtual THEN coalesce(clause, '') WHEN NOT is_full OR earlier IS NOT NULL THEN clause END;
END $$;

-- Sets the replica identity of $2 to $3, and returns a record of that for the source $1. If we chose the present identity, $4
-- is its record. ONLY is left out: this statement never affects children, and TimescaleDB refuses it.
CREATE FUNCTION trailhub.ddl_set_identity(text, regclass, text, json) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    identity "char" := lower(left(replace($3, 'USING ', ''), 1));
    index text := substring($3 FROM '^USING INDEX (.*)');
    earlier record;
BEGIN
    SELECT coalesce(($4->>'earlier_identity')::"char", relreplident) AS identity,
           coalesce($4->>'earlier_index', (SELECT (SELECT quote_ident(relname) FROM pg_class WHERE oid = indexrelid) FROM pg_index
                                        WHERE indrelid = $2 AND indisreplident)) AS index
      INTO earlier FROM pg_class WHERE oid = $2;
    EXECUTE format('ALTER TABLE %s REPLICA IDENTITY %s', $2, $3);
    IF (earlier.identity, earlier.index) IS NOT DISTINCT FROM (identity, index) THEN
        SELECT NULL, NULL INTO identity, index;
    END IF;
    RETURN json_build_object('source', $1, 'relation', $2::oid, 'earlier_identity', earlier.identity, 'earlier_index', earlier.index,
                             'own_identity', identity, 'own_index', index);
END $$;

CREATE FUNCTION trailhub.ddl_is_published(name, oid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pg_publication_rel
                    WHERE prrelid = $2 AND prpubid = (SELECT oid FROM pg_publication WHERE pubname = $1) OFFSET 0);
END $$;

-- Adds the partitioned table $2 to the publication $1, once all its leaves are in it. A new partition then needs no ALTER
-- PUBLICATION, which waits for every open transaction that has run one. Changes are still logged under the partition's name.
CREATE FUNCTION trailhub.ddl_publish_partitioned(name, oid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT relkind = 'p' FROM pg_class WHERE oid = $2) AND NOT trailhub.ddl_is_published($1, $2) THEN
        IF NOT EXISTS (SELECT FROM trailhub.ddl_unlisted_leaves($1, $2)) THEN
            EXECUTE format('ALTER PUBLICATION %I ADD TABLE ONLY %s', $1, $2::regclass);
        END IF;
    END IF;
END $$;

-- The leaves of the relation $2 that are not themselves in the publication $1.
CREATE FUNCTION trailhub.ddl_unlisted_leaves(name, oid) RETURNS SETOF regclass LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT leaf::regclass FROM unnest(trailhub.ddl_below(ARRAY[$2])) AS leaf
                  WHERE (SELECT relkind = 'r' AND relpersistence = 'p' FROM pg_class WHERE oid = leaf)
                    AND NOT trailhub.ddl_is_published($1, leaf);
END $$;

-- Removes the leaf $2 from the publication $1. Its partitioned table must go too, so the other partitions are added one by one.
CREATE FUNCTION trailhub.ddl_unpublish(name, oid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    relation regclass;
    others text;
BEGIN
    FOR relation IN SELECT $2 UNION SELECT relid::oid FROM pg_partition_ancestors($2) LOOP
        CONTINUE WHEN NOT trailhub.ddl_is_published($1, relation);
        EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', $1, relation);
        others := (SELECT string_agg('ONLY ' || leaf, ', ') FROM trailhub.ddl_unlisted_leaves($1, relation) AS leaf
                    WHERE relation <> $2 AND leaf <> $2);
        CONTINUE WHEN others IS NULL;
        BEGIN
            EXECUTE format('ALTER PUBLICATION %I ADD TABLE %s', $1, others);
        EXCEPTION WHEN lock_not_available THEN
            NULL; -- `status` then asks for `prepare`.
        END;
    END LOOP;
END $$;

-- Gives the leaves $5 of the table $4 a replica identity that logs enough, or whole old rows if $3. Adds them to the
-- publication $1 of the source $2. Returns those that are newly published and empty.
CREATE FUNCTION trailhub.ddl_prepare(name, text, whole boolean, oid, oid[]) RETURNS oid[] LANGUAGE plpgsql AS $$
DECLARE
    is_plain boolean := (SELECT relkind = 'r' FROM pg_class WHERE oid = $4);
    is_hypertable boolean := false;
    leaf record;
    instead record;
    fresh oid[] := '{}';
    identities json[] := '{}';
BEGIN
    IF is_plain AND to_regclass('timescaledb_information.hypertables') IS NOT NULL THEN
        is_hypertable := EXISTS (SELECT FROM _timescaledb_catalog.hypertable
                                  WHERE format('%I.%I', schema_name, table_name) = $4::regclass::text);
        -- create_hypertable() refuses a published table. The poll publishes it once it is a hypertable or has rows.
        IF NOT trailhub.ddl_is_published($1, $4) THEN
            RETURN fresh;
        END IF;
    END IF;
    -- No key spans a table and its children.
    whole := whole OR is_plain AND NOT is_hypertable AND $5 <> ARRAY[$4];
    FOR leaf IN
        SELECT c.oid::regclass AS relation, c.relreplident = 'f' AS is_full, trailhub.ddl_is_published($1, c.oid) AS is_published,
               c.relreplident = 'f' OR pg_get_replica_identity_index(c.oid) IS NULL AS lacks_index
          FROM unnest($5) AS t(oid), LATERAL (SELECT * FROM pg_class WHERE oid = t.oid OFFSET 0) AS c
         WHERE c.relkind = 'r' AND c.relpersistence = 'p'
    LOOP
        -- A hypertable hands its replica identity down to its chunks.
        IF (leaf.lacks_index OR whole) AND (leaf.relation = $4 OR NOT is_hypertable) THEN
            instead := trailhub.ddl_instead_of_full($1, leaf.relation);
            IF instead.clause = '' THEN
                PERFORM trailhub.ddl_unpublish($1, leaf.relation);
                CONTINUE;
            ELSIF (CASE WHEN instead.clause IS NULL THEN NOT leaf.is_full ELSE leaf.lacks_index END) THEN
                identities := identities || trailhub.ddl_set_identity($2, leaf.relation, coalesce(instead.clause, 'FULL'), instead.earlier);
            END IF;
        END IF;
        IF NOT is_plain AND trailhub.ddl_is_published($1, $4) THEN
            CONTINUE WHEN NOT EXISTS (SELECT FROM pg_inherits
                                       WHERE inhrelid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_ancestors(leaf.relation)))
                                         AND CASE WHEN age(xmin) BETWEEN -1000000 AND 0 THEN trailhub.ddl_is_own(xmin) END);
        ELSIF leaf.is_published THEN
            CONTINUE;
        ELSE
            EXECUTE format('LOCK TABLE ONLY %s IN SHARE ROW EXCLUSIVE MODE', leaf.relation);
            EXECUTE format('ALTER PUBLICATION %I ADD TABLE ONLY %s', $1, leaf.relation);
        END IF;
        IF pg_relation_size(leaf.relation) = 0 THEN
            fresh := fresh || leaf.relation::oid;
        END IF;
    END LOOP;
    IF cardinality(identities) > 0 THEN
        -- Another source that has the table will find nothing left to do.
        PERFORM trailhub.append_records('prepared_tables', 'set',
                                        json_agg(identity::jsonb || jsonb_build_object('source', entries->'source')))
           FROM unnest(identities) AS identity, trailhub.ddl_watched() WHERE trailhub.ddl_entry($4, entries) IS NOT NULL;
    END IF;
    BEGIN
        PERFORM trailhub.ddl_publish_partitioned($1, $4);
    EXCEPTION WHEN lock_not_available THEN
        NULL; -- The next statement on it tries again.
    END;
    RETURN fresh;
END $$;

-- Stores a filter guard with the entry $2.$3 of the source $1, for each of the relations $4 that has none. This cannot wait for
-- capture, since a partition may be detached again before capture has seen it.
CREATE FUNCTION trailhub.ddl_claim(text, name, name, oid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM trailhub.append_records('claims', 'add', json_agg(json_build_object('source', $1, 'relation', relation, 'schema', $2, 'name', $3)))
       FROM unnest($4) AS relation;
END $$;
