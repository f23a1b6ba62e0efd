package rankings

import (
	"cmp"
	"context"
	"sort"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/internal/domain/rankings/decay"
	"github.com/throng/throng/internal/domain/rankings/ranktree"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
)

// BoardQuery selects the items of one ranking in one period.
type BoardQuery struct {
	Ranking string
	Period  string // "day" if empty
	Date    string // YYYY-MM-DD; today in the ranking's time zone if empty
	Group   string // the whole ranking if empty
	// At, if nonzero, replaces the current time (Unix microseconds), so that several reads use the same day and decay.
	At int64
}

// boardSnapshot is a board inside a read snapshot.
type boardSnapshot struct {
	*board
	subscription *boardSubscription
	snapshot     *journal.Snapshot
	day          day
	scale        float64 // converts the board's values to those of a response: the decay since its epoch, or 1
}

// readBoard runs read as Journal.ReadSnapshot does. cursorDay is the day on which pagination started, or 0.
func (r *Rankings) readBoard(ctx context.Context, query BoardQuery, cursorDay day, read func(boardSnapshot) error) error {
	requestedDay, err := parseDay("date", query.Date, cursorDay)
	if err != nil {
		return err
	}
	return r.journal.ReadSnapshot(ctx, func(snapshot *journal.Snapshot) error {
		row := r.rankings.Read(snapshot, query.Ranking)
		if row == nil {
			return newNotFoundError(query.Ranking)
		}
		settings, now := row.settings(), r.store.Clock.NowMicros()
		at := cmp.Or(query.At, now)
		b := boardSnapshot{snapshot: snapshot, day: cmp.Or(requestedDay, toDay(at, settings.zone)), scale: 1}
		p := getPeriod(cmp.Or(query.Period, periodDay), b.day)
		if p.kind == "" {
			return problem.InvalidField("period", "is %.40q; it must be one of day, week, month, 7d, 30d, all, trending", query.Period)
		}
		if p.kind == periodTrending {
			p.epoch = settings.halfLife.GetEpoch(now) &^ (epochsPerBoard - 1)
			distance := settings.halfLife.GetEpoch(at) - p.epoch
			if max(distance, -distance) > 2*epochsPerBoard {
				return cursor.ErrInvalid // the scores at query.At are outside the range of the current board
			}
			b.scale = 1 / settings.halfLife.GetFactor(at, p.epoch)
		}
		b.subscription = r.subscribeBoard(snapshot, settings, query.Group, p)
		if b.subscription == nil {
			return nil
		}
		b.board = r.boards.Get(snapshot, b.subscription)
		return read(b)
	})
}

// Position is a pagination position in a board. The zero value is the start.
type Position struct {
	item  string
	score float64
	epoch int64
	day   day
	// isScoreBound means that score is an upper bound on scaled scores, not the unscaled score of item.
	isScoreBound bool
}

// PositionAtScore returns the position just before the first item whose score is at most score.
func PositionAtScore(score float64) Position { return Position{score: score, isScoreBound: true} }

func (b boardSnapshot) getPositionAfter(e ranktree.Entry) Position {
	return Position{item: string(b.names.Get(e.Item)), score: e.Score, epoch: b.subscription.epoch, day: b.day}
}

// findIndex returns the index of the first entry after p.
func (b boardSnapshot) findIndex(p Position) int {
	if p.isScoreBound {
		var buffer [1]ranktree.Entry
		return sort.Search(b.tree.Len(), func(i int) bool {
			return b.tree.AppendRange(buffer[:0], i, 1)[0].Score*b.scale <= p.score
		})
	}
	if p.item == "" {
		return 0
	}
	return b.tree.FindIndexAfter(decay.Rescale(p.score, p.epoch, b.subscription.epoch), []byte(p.item))
}

// GetScores returns the score of each of items, which is 0 for an item that is not listed.
func (r *Rankings) GetScores(ctx context.Context, query BoardQuery, items []string) ([]float64, error) {
	scores := make([]float64, len(items))
	return scores, r.readBoard(ctx, query, 0, func(b boardSnapshot) error {
		for i, item := range items {
			e, _ := b.findEntry([]byte(item))
			scores[i] = e.Score * b.scale
		}
		return nil
	})
}

// ScorePage is a page of a board's items, by descending score and then by id. A score can be zero or negative.
type ScorePage struct {
	Items  []string
	Scores []float64
	Next   Position
}

// ListScores returns up to limit items after a position. Each call reads the current board, so an item whose score
// changes between two calls can be returned twice or skipped.
func (r *Rankings) ListScores(ctx context.Context, query BoardQuery, after Position, limit int) (page ScorePage, err error) {
	err = r.readBoard(ctx, query, after.day, func(b boardSnapshot) error {
		entries := b.tree.AppendRange(nil, b.findIndex(after), limit)
		page = ScorePage{Items: make([]string, len(entries)), Scores: make([]float64, len(entries)), Next: after}
		for i, e := range entries {
			page.Items[i], page.Scores[i] = string(b.names.Get(e.Item)), e.Score*b.scale
		}
		if len(entries) > 0 {
			page.Next = b.getPositionAfter(entries[len(entries)-1])
		}
		return nil
	})
	return page, err
}
