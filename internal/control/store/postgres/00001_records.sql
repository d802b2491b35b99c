-- +goose Up
-- The tables of ../migrations, which explains them. Names and ids are bytea, so that they compare bytewise under any collation.
CREATE TABLE engine (
    id     text   NOT NULL,
    serial bigint NOT NULL
);
INSERT INTO engine (id, serial) VALUES (replace(gen_random_uuid()::text, '-', ''), 0);

CREATE TABLE records (
    serial bigint PRIMARY KEY,
    kind   text  NOT NULL,
    data   bytea NOT NULL
);

CREATE TABLE tasks (
    serial     bigint PRIMARY KEY,
    job        bigint NOT NULL,
    name       bytea  NOT NULL,
    result     text   NOT NULL,
    satisfies  bigint NOT NULL,
    slots      bigint NOT NULL,
    task_array bigint NOT NULL,
    data       bytea  NOT NULL
);
CREATE UNIQUE INDEX tasks_by_name ON tasks (job, name);

CREATE TABLE outputs (
    task        bigint PRIMARY KEY,
    stdout_size bigint NOT NULL,
    stderr_size bigint NOT NULL,
    stdout      bytea,
    stderr      bytea
);

CREATE TABLE hub_instances (
    hub     bigint NOT NULL,
    id      bytea  NOT NULL,
    status  bigint NOT NULL,
    parent  bytea  NOT NULL,
    created bigint NOT NULL,
    updated bigint NOT NULL,
    data    bytea  NOT NULL,
    PRIMARY KEY (hub, id)
);
CREATE INDEX hub_children ON hub_instances (hub, parent) WHERE parent <> '';

CREATE TABLE hub_history (
    hub   bigint NOT NULL,
    id    bytea  NOT NULL,
    chunk bigint NOT NULL,
    data  bytea  NOT NULL,
    PRIMARY KEY (hub, id, chunk)
);

CREATE TABLE hub_messages (
    serial bigint PRIMARY KEY,
    hub    bigint NOT NULL,
    data   bytea  NOT NULL
);
