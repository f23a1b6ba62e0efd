package rankings

import (
	"context"
	"math"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/internal/domain/rankings/counterstore"
	"github.com/throng/throng/internal/domain/rankings/ranktree"
	"github.com/throng/throng/internal/jsonenc"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
)

// AppendTop appends a wire.Top as JSON.
func (r *Rankings) AppendTop(ctx context.Context, dst []byte, query BoardQuery, from string, limit int) ([]byte, error) {
	cursorKind := "top" + separator + query.Ranking + separator + query.Period + separator + query.Group
	var scoreBits, epoch, cursorDay int64
	item, err := cursor.Decode(from, cursorKind, &scoreBits, &epoch, &cursorDay)
	if err != nil || cursorDay < 0 || cursorDay > int64(counterstore.MaxDay) {
		return nil, cursor.ErrInvalid
	}
	after := Position{item: item, score: math.Float64frombits(uint64(scoreBits)), epoch: epoch, day: day(cursorDay)}
	var e jsonenc.Encoder
	err = r.readBoard(ctx, query, after.day, func(b boardSnapshot) error {
		if after.day != 0 && getPeriod(b.subscription.kind, after.day).first != b.subscription.first {
			return cursor.ErrInvalid
		}
		start := b.findIndex(after)
		entries := b.tree.AppendRange(make([]ranktree.Entry, 0, 20), start, limit)
		e.Buffer = dst
		e.WriteString(`{"period":`, b.subscription.periodName)
		e.BeginItems()
		r.writeRankedItems(&e, b, entries, start)
		var next Position
		hasMore := start+len(entries) < b.tree.Len()
		if hasMore {
			next = b.getPositionAfter(entries[len(entries)-1])
		}
		e.EndItems(hasMore, cursorKind, next.item, int64(math.Float64bits(next.score)), next.epoch, int64(next.day))
		e.WriteRaw("}")
		return nil
	})
	return e.Buffer, err
}

// AppendItemRank appends a wire.Standing as JSON, with *around neighbors on each side unless around is nil.
func (r *Rankings) AppendItemRank(ctx context.Context, dst []byte, query BoardQuery, item string, around *int) ([]byte, error) {
	var e jsonenc.Encoder
	err := r.readBoard(ctx, query, 0, func(b boardSnapshot) error {
		entry, isListed := b.findEntry([]byte(item))
		if !isListed {
			return problem.NotFound("the item %q has no counts in the period %s", item, b.subscription.periodName)
		}
		e.Buffer = dst
		e.WriteString(`{"period":`, b.subscription.periodName)
		e.WriteInt(`,"rank":`, int64(b.tree.GetRank(entry.Score)))
		r.writeItemFields(&e, b, entry)
		if around != nil {
			index := b.tree.FindIndex(entry)
			start := max(index-*around, 0)
			e.WriteRaw(`,"around":[`)
			r.writeRankedItems(&e, b, b.tree.AppendRange(make([]ranktree.Entry, 0, 20), start, index-start+1+*around), start)
			e.WriteRaw("]")
		}
		e.WriteRaw("}")
		return nil
	})
	return e.Buffer, err
}

// writeRankedItems writes a wire.RankedItem for each of entries, which start at index start in the tree.
func (r *Rankings) writeRankedItems(e *jsonenc.Encoder, b boardSnapshot, entries []ranktree.Entry, start int) {
	rank := 1
	for i, entry := range entries {
		switch {
		case i == 0 && start > 0:
			rank = b.tree.GetRank(entry.Score)
		case i > 0 && entry.Score != entries[i-1].Score:
			rank = start + i + 1
		}
		e.BeginItem()
		e.WriteInt(`{"rank":`, int64(rank))
		r.writeItemFields(e, b, entry)
		e.WriteRaw("}")
	}
}

// writeItemFields writes the fields of a wire.RankedItem that follow rank.
func (r *Rankings) writeItemFields(e *jsonenc.Encoder, b boardSnapshot, entry ranktree.Entry) {
	name := b.names.Get(entry.Item)
	e.WriteStringBytes(`,"item":`, name)
	b.writeNumber(e, `,"score":`, entry.Score)
	prefix := `,"counts":{` // a listed item has at least one count
	for slot, count := range b.getCounts(entry.Item) {
		if count != 0 {
			e.WriteString(prefix, b.kinds[slot].Name)
			b.writeNumber(e, ":", count)
			prefix = ","
		}
	}
	e.WriteRaw("}")

	// After a miss, encoding continues so that one load fetches the data of all items, and the read then reruns. While
	// the database is unreachable, uncached data is omitted instead, so that one new item does not fail the whole page.
	var row journal.Lookup[itemRow]
	key := itemKey{b.subscription.number, string(name)}
	if b.snapshot.IsStale() {
		row = r.items.Peek(key)
	} else {
		row = r.items.Lookup(b.snapshot, key)
	}
	if !row.IsMiss() && row.Value() != nil {
		e.WriteOptionalRaw(`,"data":`, row.Value().Data)
	}
}

func (b boardSnapshot) writeNumber(e *jsonenc.Encoder, prefix string, value float64) {
	if b.isTrending {
		e.WriteFloat(prefix, value*b.scale, 'g')
	} else {
		e.WriteInt(prefix, int64(value))
	}
}
