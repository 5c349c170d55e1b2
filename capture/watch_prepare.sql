-- Has the leaves $4 log enough, and whole old rows if $3, and publishes them in $1 for the source $2. Returns those that
-- it has published while they were empty.
CREATE FUNCTION trailhub.ddl_prepare(name, text, boolean, oid[]) RETURNS oid[] LANGUAGE plpgsql AS $$
DECLARE
    leaf record;
    fresh oid[] := '{}';
    identities json[] := '{}';
BEGIN
    FOR leaf IN
        SELECT c.oid::regclass AS relation, c.relreplident,
               EXISTS (SELECT FROM pg_publication_rel
                        WHERE prrelid = c.oid AND prpubid = (SELECT oid FROM pg_publication WHERE pubname = $1) OFFSET 0) AS is_published,
               EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v' OFFSET 0) AS is_virtual,
               EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indimmediate OFFSET 0) AS has_key,
               c.relreplident = 'f' OR pg_get_replica_identity_index(c.oid) IS NULL AS lacks_index
          FROM unnest($4) AS t(oid), LATERAL (SELECT * FROM pg_class WHERE oid = t.oid OFFSET 0) AS c
         WHERE c.relkind = 'r' AND c.relpersistence = 'p'
    LOOP
        -- Published under FULL, a virtual column would fail the table's updates.
        IF leaf.is_virtual AND leaf.lacks_index AND leaf.has_key THEN
            EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY DEFAULT', leaf.relation);
        ELSIF leaf.is_virtual AND leaf.lacks_index THEN
            IF leaf.is_published THEN
                EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', $1, leaf.relation);
            END IF;
            CONTINUE;
        END IF;
        IF NOT leaf.is_virtual AND (leaf.lacks_index OR $3) AND leaf.relreplident <> 'f' THEN
            identities := identities || json_build_object(
                'source', $2, 'relation', leaf.relation::oid, 'earlier_identity', leaf.relreplident, 'own_identity', 'f',
                'earlier_index', (SELECT (SELECT quote_ident(relname) FROM pg_class WHERE oid = indexrelid) FROM pg_index
                                   WHERE indrelid = leaf.relation AND indisreplident));
            EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', leaf.relation);
        END IF;
        IF NOT leaf.is_published THEN
            EXECUTE format('LOCK TABLE ONLY %s IN SHARE ROW EXCLUSIVE MODE', leaf.relation);
            EXECUTE format('ALTER PUBLICATION %I ADD TABLE ONLY %s', $1, leaf.relation);
            IF pg_relation_size(leaf.relation) = 0 THEN
                fresh := fresh || leaf.relation::oid;
            END IF;
        END IF;
    END LOOP;
    IF cardinality(identities) > 0 THEN
        PERFORM trailhub.append_records('prepared_tables', 'set', to_json(identities));
    END IF;
    RETURN fresh;
END $$;

-- Records that the entry $2.$3 of the source $1 guards the relations $4, unless they have a claim. A partition may
-- be detached again before capture has seen it.
CREATE FUNCTION trailhub.ddl_claim(text, name, name, oid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM trailhub.append_records('claims', 'add', json_agg(json_build_object('source', $1, 'relation', relation, 'schema', $2, 'name', $3)))
       FROM unnest($4) AS relation;
END $$;
