-- What engines need before one leads. It is apart from the migrations, which only a leader may run.
SELECT pg_advisory_xact_lock(hashtext('batchhub_lease'));

DO $setup$ BEGIN
IF to_regclass('batchhub_lease') IS NOT NULL THEN RETURN; END IF;

-- The holder raises beat to renew. A term, in nanoseconds, of 0 means that nobody leads.
CREATE TABLE batchhub_lease (fence bigint NOT NULL, beat bigint NOT NULL, term bigint NOT NULL, holder text NOT NULL);
INSERT INTO batchhub_lease VALUES (0, 0, 0, '');

-- Every commit locks this row. It is not the lease's, so that a long commit holds up no renewal.
CREATE TABLE batchhub_writer (fence bigint NOT NULL, attempt bigint NOT NULL);
INSERT INTO batchhub_writer VALUES (0, 0);

-- The mark is also in the folder that has the engine's files.
CREATE TABLE batchhub_folder (mark text NOT NULL, claimed boolean NOT NULL);
INSERT INTO batchhub_folder VALUES (gen_random_uuid()::text, false);

-- Shuts out an earlier leader, and an attempt that arrives after a later one.
CREATE FUNCTION batchhub_begin(own_fence bigint, own_attempt bigint, acknowledged bigint) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    UPDATE batchhub_writer SET attempt = own_attempt WHERE fence = own_fence AND attempt >= acknowledged AND attempt < own_attempt;
    IF NOT FOUND THEN
        RAISE 'the writer with fencing number % is out of date', own_fence USING ERRCODE = 'BH001';
    END IF;
END $$;
END $setup$;
