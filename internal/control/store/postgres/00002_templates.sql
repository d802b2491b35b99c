-- +goose Up
ALTER TABLE tasks ADD COLUMN template bigint NOT NULL DEFAULT 0;
