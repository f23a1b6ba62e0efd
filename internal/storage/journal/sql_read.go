package journal

import (
	"context"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/internal/storage/database"
)

// Query runs statements on one snapshot of the primary, for data that no cache holds.
func (j *Journal) Query(ctx context.Context, statements ...database.Statement) error {
	if j.follower.isUnreachable.Load() {
		return errUnavailable
	}
	ctx, cancel := context.WithTimeout(ctx, j.config.DatabaseTimeout)
	defer cancel()
	return j.toAPIError(j.db.Read(ctx, database.Primary, func(q database.Querier) error { return q.Run(statements...) }))
}

// List reads the committed rows that match clause from the database.
func (t *Table[K, V]) List(ctx context.Context, clause string, args ...any) ([]Row[K, V], error) {
	var rows []Row[K, V]
	err := t.j.Query(ctx, t.SelectStatement(clause, args, func(k K, row *V) { rows = append(rows, Row[K, V]{k, row}) }))
	return rows, err
}

// ListByKey returns the page of committed rows after pageCursor, in key order, and the next cursor. It requires string
// keys: pageCursor has type K, so that passing a cursor to any other table does not compile.
func (t *Table[K, V]) ListByKey(ctx context.Context, pageCursor K, limit int) ([]Row[K, V], *string, error) {
	afterKey, err := cursor.Decode(any(pageCursor).(string), t.schema.Name)
	if err != nil {
		return nil, nil, err
	}
	rows, err := t.List(ctx, t.queries.afterKeyClause, afterKey, int64(limit+1))
	rows, next := cursor.SplitPage(rows, limit, func(last Row[K, V]) *string {
		return cursor.Encode(t.schema.Name, any(last.Key).(string))
	})
	return rows, next, err
}
