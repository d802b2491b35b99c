package store

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed" // For the lease's tables.
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const connectTimeout = 10 * time.Second

//go:embed lease.sql
var leaseTables string

// An @ anywhere but before the host means that part of a password would be read, and then shown, as something else.
var postgresURL = regexp.MustCompile(`^postgres(ql)?://([^@/?]*@)?[^@]*$`)

// Postgres is a database that several engines may share. The one with its Lease opens it as a Store.
type Postgres struct {
	config *pgx.ConnConfig
	log    *slog.Logger
	// db serves the lease, which must never queue behind records.
	db *sql.DB
}

// Connect checks that the database at a URL can serve. No error shows the URL, which may hold a password.
func Connect(ctx context.Context, url string, log *slog.Logger) (*Postgres, error) {
	malformed := errors.New("the database must be a URL such as postgres://USER:PASSWORD@HOST:5432/NAME?sslmode=verify-full, " +
		"with any @, /, ? or % in the password percent-encoded; check its port and its parameters too, and the files that they name")
	if !postgresURL.MatchString(url) {
		return nil, malformed
	}
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, malformed // The library does not promise to mask a password in a URL that it cannot read.
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "batchhub")
	p := &Postgres{config: config, log: log}
	p.db = p.pool(2)
	if err = p.db.PingContext(ctx); err != nil {
		err = fmt.Errorf("cannot connect to %s; check that it runs, and the URL's user, password and name: %w", p, err)
	} else if _, err = p.db.ExecContext(ctx, leaseTables); err != nil {
		err = fmt.Errorf("cannot make tables in %s; name the primary server, and a database that the user owns: %w", p, err)
	} else {
		err = p.checkFormat(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Postgres) String() string {
	return fmt.Sprintf("database %s at %s", cmp.Or(p.config.Database, p.config.User), net.JoinHostPort(p.config.Host, strconv.Itoa(int(p.config.Port))))
}

// Close comes after that of any Store, and the release of any Lease.
func (p *Postgres) Close() error {
	return p.db.Close()
}

func (p *Postgres) pool(connections int) *sql.DB {
	db := stdlib.OpenDB(*p.config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		// Acknowledged means on disk, whatever the server's default. Any other level stays, and is set too, so that no reload turns it off.
		_, err := conn.Exec(ctx, `SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)`)
		return err
	}))
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// checkFormat changes nothing, so that a standby learns at its start that it could not take over.
func (p *Postgres) checkFormat(ctx context.Context) error {
	var made bool
	if err := p.db.QueryRowContext(ctx, `SELECT to_regclass('batchhub_migrations') IS NOT NULL`).Scan(&made); err != nil || !made {
		return err
	}
	migrator, err := postgresMigrator(p.db)
	if err != nil {
		return err
	}
	current, newest, err := migrator.GetVersions(ctx)
	if err == nil && current > newest {
		return fmt.Errorf("opening %s: %w", p, errNewerFormat(current, newest))
	}
	return err
}

// ClaimFolder ties the database to the folder with its files. No other engine runs check meanwhile.
// The mark is the database's own, and claimed says whether a check has ever passed.
func (p *Postgres) ClaimFolder(ctx context.Context, check func(mark string, claimed bool) error) error {
	tx, err := p.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // It fails once it is committed.
	var mark string
	var claimed bool
	if err := tx.QueryRowContext(ctx, `SELECT mark, claimed FROM batchhub_folder FOR UPDATE`).Scan(&mark, &claimed); err != nil {
		return err
	}
	if err := check(mark, claimed); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `UPDATE batchhub_folder SET claimed = true`); err != nil {
		return err
	}
	return tx.Commit()
}

// Open gives the records, making or migrating their tables as needed.
func (l *Lease) Open(ctx context.Context) (*Store, error) {
	if err := l.checkFormat(ctx); err != nil {
		return nil, err
	}
	db := l.pool(1)
	s := &Store{writer: &fencedWriter{DB: db, lease: l}, reader: translating{l.pool(maxReaders)}, archive: translating{l.pool(maxReaders)}, insist: l.insist}
	migrator, err := postgresMigrator(db)
	if err == nil {
		_, err = migrator.Up(ctx)
	}
	if err == nil {
		err = s.readID(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s, which must hold nothing but batchhub's tables: %w", l.Postgres, err), s.Close())
	}
	return s, nil
}

// translating reads PostgreSQL with queries that were written for SQLite.
type translating struct{ *sql.DB }

func (t translating) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return t.DB.QueryContext(ctx, postgresText(query), postgresValues(args)...)
}

func (t translating) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	return t.DB.QueryRowContext(ctx, postgresText(query), postgresValues(args)...)
}

func postgresText(text string) string {
	parts := strings.Split(strings.Replace(text, byParent, "", 1), "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

func postgresValues(args []any) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		switch values[i] = arg; arg := arg.(type) {
		case string:
			values[i] = []byte(arg) // In a string, bytea would take a backslash for an escape.
		case bool:
			if values[i] = 0; arg {
				values[i] = 1
			}
		}
	}
	return values
}
