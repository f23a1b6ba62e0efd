package sqlite

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/throng/throng/internal/storage/database"
)

// fdatasync is as durable as fsync, and does not write the file's timestamps. Only Linux and BSD have it.
var _, _ = sqlite.Fdatasync(true)

var parameterPattern = regexp.MustCompile(`\$(\d+)`)

// connection is one SQLite connection with its prepared statements. It is not safe for concurrent use.
//
// It calls SQLite's C API directly. The database/sql driver boxes and copies every value, which costs as much as the
// query when a statement runs once for each of many rows.
type connection struct {
	tls      *libc.TLS
	handle   uintptr
	prepared map[string]*preparedStatement
	arena    arena
}

func openConnection(path string, pragmas ...string) (_ *connection, err error) {
	c := &connection{tls: libc.NewTLS(), prepared: map[string]*preparedStatement{}}
	c.handle, err = c.createObject(path, func(name, handle uintptr) int32 {
		const flags = sqlite3.SQLITE_OPEN_READWRITE | sqlite3.SQLITE_OPEN_CREATE | sqlite3.SQLITE_OPEN_NOMUTEX
		return sqlite3.Xsqlite3_open_v2(c.tls, name, handle, flags, 0)
	})
	for _, pragma := range append([]string{"busy_timeout = 1000", "temp_store = MEMORY"}, pragmas...) {
		if err == nil {
			err = c.Run(database.Statement{SQL: "PRAGMA " + pragma})
		}
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// createObject calls a C function that takes a string and returns an object through an output pointer.
func (c *connection) createObject(text string, call func(text, object uintptr) int32) (uintptr, error) {
	cText, err := libc.CString(text)
	if err != nil {
		return 0, err
	}
	defer libc.Xfree(c.tls, cText)
	const pointerBytes = 8
	object := c.tls.Alloc(pointerBytes)
	defer c.tls.Free(pointerBytes)
	code := call(cText, object)
	return libc.AtomicLoadPUintptr(object), c.toError(code)
}

func (c *connection) Run(statements ...database.Statement) error {
	for _, s := range statements {
		if err := c.runStatement(s); err != nil {
			return err
		}
	}
	return nil
}

func (c *connection) runStatement(s database.Statement) error {
	row, rowCount := 0, 1
	if s.Each != nil {
		rowCount = countRows(s.Each)
	}
	if s.MultiRowSQL != "" && rowCount >= multiRowCount {
		multiRow, err := c.prepare(s.MultiRowSQL)
		for ; err == nil && rowCount-row >= multiRowCount; row += multiRowCount {
			err = multiRow.execute(&s, row, multiRowCount)
		}
		if err != nil {
			return err
		}
	}
	singleRow, err := c.prepare(s.SQL)
	for ; err == nil && row < rowCount; row++ {
		err = singleRow.execute(&s, row, 1)
	}
	return err
}

func (c *connection) prepare(sql string) (*preparedStatement, error) {
	if s, ok := c.prepared[sql]; ok {
		return s, nil
	}
	// SQLite treats $1 as a name and numbers names by first occurrence, so convert it to ?1.
	handle, err := c.createObject(parameterPattern.ReplaceAllString(sql, "?$1"), func(text, handle uintptr) int32 {
		return sqlite3.Xsqlite3_prepare_v3(c.tls, c.handle, text, -1, sqlite3.SQLITE_PREPARE_PERSISTENT, handle, 0)
	})
	if err != nil {
		return nil, err
	}
	c.prepared[sql] = &preparedStatement{connection: c, handle: handle}
	return c.prepared[sql], nil
}

// toError converts the result code of the last call to an error, or nil.
func (c *connection) toError(code int32) error {
	if code == sqlite3.SQLITE_OK || code == sqlite3.SQLITE_DONE {
		return nil
	}
	message := sqlite3.Xsqlite3_errstr(c.tls, code)
	if c.handle != 0 {
		message = sqlite3.Xsqlite3_errmsg(c.tls, c.handle)
	}
	text := libc.GoString(message)
	switch code {
	case sqlite3.SQLITE_FULL:
		return fmt.Errorf("%w: %s", database.ErrDiskFull, text)
	case sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH:
		return fmt.Errorf("%w: %s", database.ErrRejected, text)
	default:
		return errors.New(text)
	}
}

// rollback ignores its error, because after some failures SQLite has already rolled back.
func (c *connection) rollback() { _ = c.Run(database.Statement{SQL: "ROLLBACK"}) }

func (c *connection) close() error {
	defer c.tls.Close()
	for _, s := range c.prepared {
		sqlite3.Xsqlite3_finalize(c.tls, s.handle)
	}
	c.arena.free(c.tls)
	return c.toError(sqlite3.Xsqlite3_close(c.tls, c.handle))
}

func countRows(columns []database.Column) int { return reflect.ValueOf(columns[0]).Len() }
