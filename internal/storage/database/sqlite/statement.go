package sqlite

import (
	"bytes"
	"fmt"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/throng/throng/internal/storage/database"
)

// preparedStatement is also the database.Row of its current result while it executes.
type preparedStatement struct {
	*connection
	handle     uintptr
	boundCount int32
	inputIndex int
}

// execute runs the statement once, with rowCount rows of s.Each starting at firstRow.
func (p *preparedStatement) execute(s *database.Statement, firstRow, rowCount int) error {
	defer p.arena.reset(p.tls)
	defer sqlite3.Xsqlite3_reset(p.tls, p.handle)
	p.boundCount, p.inputIndex = 0, firstRow
	for row := firstRow; row < firstRow+rowCount; row++ {
		for _, column := range s.Each {
			switch column := column.(type) {
			case []int64:
				sqlite3.Xsqlite3_bind_int64(p.tls, p.handle, p.nextParameter(), column[row])
			case []float64:
				sqlite3.Xsqlite3_bind_double(p.tls, p.handle, p.nextParameter(), column[row])
			case []string:
				p.bindText(column[row])
			case [][]byte:
				p.bindBlob(column[row])
			}
		}
	}
	for _, arg := range s.Args {
		switch arg := arg.(type) {
		case int64:
			sqlite3.Xsqlite3_bind_int64(p.tls, p.handle, p.nextParameter(), arg)
		case float64:
			sqlite3.Xsqlite3_bind_double(p.tls, p.handle, p.nextParameter(), arg)
		case string:
			p.bindText(arg)
		case []byte:
			p.bindBlob(arg)
		default:
			return fmt.Errorf("%w: parameter $%d has unsupported type %T", database.ErrRejected, p.nextParameter(), arg)
		}
	}
	// An unbound parameter would keep its previous value, which points into reused arena memory.
	expected := sqlite3.Xsqlite3_bind_parameter_count(p.tls, p.handle)
	if p.boundCount != expected {
		return fmt.Errorf("%w: statement expects %d parameters, got %d", database.ErrRejected, expected, p.boundCount)
	}
	for {
		code := sqlite3.Xsqlite3_step(p.tls, p.handle)
		if code != sqlite3.SQLITE_ROW {
			return p.toError(code)
		}
		if s.Scan != nil {
			s.Scan(p)
		}
	}
}

func (p *preparedStatement) nextParameter() int32 {
	p.boundCount++
	return p.boundCount
}

func (p *preparedStatement) bindText(text string) {
	address, buffer := p.arena.allocate(p.tls, len(text))
	sqlite3.Xsqlite3_bind_text(p.tls, p.handle, p.nextParameter(), address, int32(copy(buffer, text)), sqliteStatic)
}

func (p *preparedStatement) bindBlob(blob []byte) {
	address, buffer := p.arena.allocate(p.tls, len(blob))
	sqlite3.Xsqlite3_bind_blob(p.tls, p.handle, p.nextParameter(), address, int32(copy(buffer, blob)), sqliteStatic)
}

func (p *preparedStatement) InputIndex() int { return p.inputIndex }
func (p *preparedStatement) Int(i int) int64 {
	return sqlite3.Xsqlite3_column_int64(p.tls, p.handle, int32(i))
}

func (p *preparedStatement) Float(i int) float64 {
	return sqlite3.Xsqlite3_column_double(p.tls, p.handle, int32(i))
}

func (p *preparedStatement) Text(i int) string  { return string(p.getColumnBytes(i)) }
func (p *preparedStatement) Bytes(i int) []byte { return bytes.Clone(p.getColumnBytes(i)) }

func (p *preparedStatement) getColumnBytes(i int) []byte {
	address := sqlite3.Xsqlite3_column_blob(p.tls, p.handle, int32(i))
	return libc.GoBytes(address, int(sqlite3.Xsqlite3_column_bytes(p.tls, p.handle, int32(i))))
}

const (
	sqliteStatic    = 0 // SQLITE_STATIC: SQLite does not copy the parameter
	arenaBlockBytes = 64 << 10
)

// arena holds the text and blob parameters of one execution in C memory, because SQLite must not point into Go memory.
type arena struct {
	blocks                []uintptr // allocations come from the last block
	usedBytes, blockBytes int
}

func (a *arena) allocate(tls *libc.TLS, n int) (address uintptr, buffer []byte) {
	if len(a.blocks) == 0 || a.usedBytes+n > a.blockBytes {
		a.usedBytes, a.blockBytes = 0, max(n, arenaBlockBytes)
		a.blocks = append(a.blocks, sqlite3.Xsqlite3_malloc(tls, int32(a.blockBytes)))
	}
	address = a.blocks[len(a.blocks)-1] + uintptr(a.usedBytes)
	a.usedBytes += n
	return address, libc.GoBytes(address, n)
}

// reset releases all allocations, and keeps at most one block of arenaBlockBytes.
func (a *arena) reset(tls *libc.TLS) {
	a.usedBytes = 0
	if len(a.blocks) > 1 || a.blockBytes > arenaBlockBytes {
		a.free(tls)
	}
}

func (a *arena) free(tls *libc.TLS) {
	for _, block := range a.blocks {
		sqlite3.Xsqlite3_free(tls, block)
	}
	*a = arena{}
}
