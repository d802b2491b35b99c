-- +goose Up
CREATE TABLE engine (
    id     TEXT    NOT NULL,
    serial INTEGER NOT NULL
);
INSERT INTO engine (id, serial) VALUES (lower(hex(randomblob(16))), 0);

-- Everything but tasks, as JSON. All are held in memory.
CREATE TABLE records (
    serial INTEGER PRIMARY KEY,
    kind   TEXT NOT NULL,
    data   BLOB NOT NULL
);

-- The columns before data let a start skip the JSON of completed tasks.
CREATE TABLE tasks (
    serial     INTEGER PRIMARY KEY,
    job        INTEGER NOT NULL,
    name       TEXT    NOT NULL,
    result     TEXT    NOT NULL,
    satisfies  INTEGER NOT NULL,
    slots      INTEGER NOT NULL,
    task_array INTEGER NOT NULL,
    data       BLOB    NOT NULL
);
CREATE UNIQUE INDEX tasks_by_name ON tasks (job, name);

CREATE TABLE outputs (
    task        INTEGER PRIMARY KEY,
    stdout_size INTEGER NOT NULL,
    stderr_size INTEGER NOT NULL,
    stdout      BLOB,
    stderr      BLOB
);

-- Orchestrations and entities, as protobuf. Times are in Unix microseconds.
CREATE TABLE hub_instances (
    hub     INTEGER NOT NULL,
    id      TEXT    NOT NULL,
    status  INTEGER NOT NULL,
    parent  TEXT    NOT NULL,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    data    BLOB    NOT NULL,
    PRIMARY KEY (hub, id)
) WITHOUT ROWID;
CREATE INDEX hub_children ON hub_instances (hub, parent) WHERE parent <> '';

-- A row for each episode, so that a history grows without being written again.
CREATE TABLE hub_history (
    hub   INTEGER NOT NULL,
    id    TEXT    NOT NULL,
    chunk INTEGER NOT NULL,
    data  BLOB    NOT NULL,
    PRIMARY KEY (hub, id, chunk)
) WITHOUT ROWID;

-- Inboxes, timers and activities. All are held in memory.
CREATE TABLE hub_messages (
    serial INTEGER PRIMARY KEY,
    hub    INTEGER NOT NULL,
    data   BLOB    NOT NULL
);
