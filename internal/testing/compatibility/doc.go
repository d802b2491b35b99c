// Package compatibility tests that what each release stored still opens whole, and that its engine can be upgraded under running tasks.
//
// Each file testdata/VERSION.zip holds a configuration, its Terraform state, and the data directory and a backup of its engine.
// testdata/postgres/VERSION.zip holds the same of an engine with PostgreSQL, and a dump of its database.
// "make fixture" writes this version's from testdata/configuration. Those of the versions in testdata/releases.txt are never changed or removed.
// The keys in them were made for the purpose, and open nothing else.
package compatibility
