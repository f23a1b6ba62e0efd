package importer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/throng/throng/internal/tool/importer/rows"
	"github.com/throng/throng/wire"
)

// fullBatchBytes is the size at which a batch is sent. With the largest row added, it is below the server's body limit.
const fullBatchBytes = 4 << 20

// batch is a sequence of rows. The producer encodes them, so that the sending goroutine only waits for the server.
type batch struct {
	number      int
	body        bytes.Buffer // the request body without its closing brackets
	items       []batchItem
	invalidRows []parsedRow
}

type batchItem struct {
	rows.Position
	start, end  int // offsets in batch.body
	corrections []error
}

// sendBatches groups the rows of forEachRow into batches, and calls store for each in order until one call fails.
// One batch is stored while the next is built.
func sendBatches(
	ctx context.Context, forEachRow func(context.Context, func(parsedRow) error) error, store func(context.Context, *batch) error,
) error {
	sender, ctx := errgroup.WithContext(ctx)
	sender.SetLimit(1)
	startStore := func(b *batch) {
		sender.Go(func() error {
			if err := ctx.Err(); err != nil { // the previous batch failed
				return err
			}
			return store(ctx, b)
		})
	}
	b := &batch{}
	err := forEachRow(ctx, func(row parsedRow) error {
		if err := b.addRow(row); err != nil || !b.isFull() {
			return err
		}
		next := &batch{number: b.number + 1, items: make([]batchItem, 0, len(b.items))}
		next.body.Grow(b.body.Len() * 4 / 3) // the encoder doubles a buffer that is more than 3/4 full
		startStore(b)
		b = next
		return nil
	})
	if err == nil && b.countRows() > 0 {
		startStore(b)
	}
	return cmp.Or(sender.Wait(), err)
}

func (b *batch) addRow(row parsedRow) error {
	_, isEvent := row.item.(*wire.Event)
	switch {
	case row.err != nil:
		b.invalidRows = append(b.invalidRows, parsedRow{Position: row.Position, err: row.err})
		return nil
	case len(b.items) > 0:
		b.body.WriteByte(',')
	case isEvent:
		b.body.WriteString(`{"events":[`)
	default:
		b.body.WriteString(`{"items":[`)
	}
	start := b.body.Len()
	if err := json.MarshalWrite(&b.body, row.item); err != nil {
		return fmt.Errorf("%v: %w", row.Position, err)
	}
	b.items = append(b.items, batchItem{row.Position, start, b.body.Len(), row.corrections})
	return nil
}

func (b *batch) countRows() int { return len(b.items) + len(b.invalidRows) }

func (b *batch) isFull() bool {
	return b.countRows() == wire.MaxBatchItems || b.body.Len() >= fullBatchBytes
}

func (b *batch) finishBody() jsontext.Value { return append(b.body.Bytes(), "]}"...) }
