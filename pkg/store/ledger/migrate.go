package ledger

import (
	"context"
	"embed"
	"fmt"

	"envoy/pkg/fault"
)

// migrations holds one script for each format. The nth by name turns format
// n-1 into format n. A script that was released never changes.
//
//go:embed migrations
var migrations embed.FS

// migrate brings the ledger to the newest format, in one transaction. If it
// fails, the caller closes the connection, which leaves the old format whole.
func (l *Ledger) migrate(ctx context.Context) error {
	scripts, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	format, err := l.format(ctx, len(scripts))
	if err != nil || format == len(scripts) {
		return err
	}
	if _, err := l.conn.ExecContext(ctx, "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE"); err != nil {
		return err
	}
	// A command that takes no run lock may have migrated it meanwhile.
	if format, err = l.format(ctx, len(scripts)); err != nil {
		return err
	}
	for _, file := range scripts[format:] {
		script, err := migrations.ReadFile("migrations/" + file.Name())
		if err == nil {
			_, err = l.conn.ExecContext(ctx, string(script))
		}
		if err != nil {
			return fmt.Errorf("migrate with %s: %w", file.Name(), err)
		}
	}
	_, err = l.conn.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d; COMMIT", len(scripts)))
	return err
}

// format reads the ledger's format, and refuses one past newest.
func (l *Ledger) format(ctx context.Context, newest int) (format int, err error) {
	err = l.conn.QueryRowContext(ctx, "PRAGMA user_version").Scan(&format)
	if format > newest || format < 0 {
		err = fmt.Errorf("it has format %d, and this Envoy reads up to format %d", format, newest)
		return 0, fault.Config(err, "install a newer Envoy")
	}
	return format, err
}
