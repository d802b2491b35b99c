-- +goose Up
-- The record that holds what a task shares with the rest of its array, or 0 for a task that is stored whole.
ALTER TABLE tasks ADD COLUMN template INTEGER NOT NULL DEFAULT 0;
