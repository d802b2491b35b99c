// Package crashtest holds the tests that break a real engine, its agent and its nodes. They need Linux.
package crashtest
