-- Any user may write a logical message, so ours are signed with this key. It is kept in a materialized view, which no
-- publication includes and pg_dump does not read.
DO $$ DECLARE granting text; BEGIN
    IF to_regclass('trailhub.ddl_key') IS NULL THEN
        CREATE MATERIALIZED VIEW trailhub.ddl_key AS SELECT concat(gen_random_uuid(), gen_random_uuid()) AS key;
        -- Undo any default privileges. Then let the users read it that capture may already connect as.
        FOR granting IN
            SELECT format('REVOKE ALL ON trailhub.ddl_key FROM %s', CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
              FROM pg_class, aclexplode(relacl) WHERE oid = 'trailhub.ddl_key'::regclass AND grantee <> relowner
             UNION ALL
            SELECT format('GRANT SELECT ON trailhub.ddl_key TO %I', rolname) FROM pg_roles
             WHERE (rolreplication OR pg_has_role(oid, to_regrole('rds_replication'), 'MEMBER')) AND NOT rolsuper
               AND has_table_privilege(oid, 'trailhub.prepared_slots', 'SELECT')
        LOOP
            EXECUTE granting;
        END LOOP;
    ELSIF NOT (SELECT relispopulated FROM pg_class WHERE oid = to_regclass('trailhub.ddl_key')) THEN
        REFRESH MATERIALIZED VIEW trailhub.ddl_key; -- A dump of the schema alone was restored.
    END IF;
END $$;

-- Writes the event $2 into the log, for the publication $1. Capture reads it among the changes (capture/ddl/ddl_event.h).
CREATE FUNCTION trailhub.ddl_log(name, json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    body bytea := convert_to(format('{"author": %s, %s', pg_current_xact_id(), substr($2::text, 2)), 'UTF8');
BEGIN
    IF NOT (SELECT relispopulated FROM pg_class WHERE oid = 'trailhub.ddl_key'::regclass) THEN
        RETURN;
    END IF;
    PERFORM pg_logical_emit_message(true, $1, encode(sha256(key::bytea || sha256(body)) || body, 'base64')) FROM trailhub.ddl_key;
    -- Decoding sorts a message by its end, and a row by its start. Without this second message, the next row could come first.
    PERFORM pg_logical_emit_message(true, $1, '');
END $$;

-- Stores the configuration's entries $2 for the publication $1; NULL removes them. They are kept as the result of a function
-- with the publication's name, so that a session parses them only once:
--   {"source": NAME, "schemas": {SCHEMA: {TABLE, or '' for a wildcard: {"skip": ..., "whole": ..., "guards": ...}}}}
-- `whole` says that a table needs whole old rows, and `guards` that it needs a filter guard.
CREATE FUNCTION trailhub.ddl_watch(name, jsonb) RETURNS void LANGUAGE plpgsql SET client_min_messages = error AS $$
BEGIN
    EXECUTE format('DROP FUNCTION IF EXISTS trailhub.%I()', $1);
    IF $2 IS NOT NULL THEN
        EXECUTE format('CREATE FUNCTION trailhub.%I() RETURNS jsonb LANGUAGE plpgsql AS %L', $1, format('BEGIN RETURN %L::jsonb; END', $2));
        PERFORM trailhub.ddl_publish_partitioned($1, oid) FROM pg_class
          WHERE CASE WHEN relkind = 'p' THEN ($2 #> ARRAY['schemas', (SELECT nspname FROM pg_namespace WHERE oid = relnamespace),
                                                          trailhub.ddl_entry(oid, $2), 'skip']) = 'false' END
            AND EXISTS (SELECT FROM pg_publication WHERE pubname = $1);
    END IF;
END $$;

-- The trigger runs these functions with its owner's rights, so their owners must have those rights already.
CREATE FUNCTION trailhub.ddl_watched(OUT publication name, OUT entries jsonb) RETURNS SETOF record LANGUAGE plpgsql AS $$
BEGIN
    FOR publication IN
        SELECT pubname FROM pg_publication, LATERAL (SELECT * FROM pg_proc WHERE proname = pubname OFFSET 0) AS p
         WHERE starts_with(pubname, 'trailhub_') AND pronamespace = 'trailhub'::regnamespace
           AND pg_has_role(proowner, (SELECT proowner FROM pg_proc WHERE oid = 'trailhub.ddl_watched'::regproc), 'MEMBER')
    LOOP
        EXECUTE format('SELECT trailhub.%I()', publication) INTO entries;
        RETURN NEXT;
    END LOOP;
END $$;

-- Writes an event for every publication. Capture finds the tables that it concerns.
CREATE FUNCTION trailhub.ddl_announce(json) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM trailhub.ddl_log(publication, $1) FROM trailhub.ddl_watched();
END $$;
