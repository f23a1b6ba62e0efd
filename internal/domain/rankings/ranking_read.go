package rankings

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/internal/domain/rankings/counterstore"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

// Get returns a ranking's settings.
func (r *Rankings) Get(ctx context.Context, id string) (wire.Ranking, error) {
	row, err := r.findRanking(ctx, id)
	if err != nil {
		return wire.Ranking{}, err
	}
	return row.toWireRanking(id), nil
}

// List returns a page of the rankings, ordered by id.
func (r *Rankings) List(ctx context.Context, from string, limit int) (page wire.Page[wire.Ranking], _ error) {
	rows, next, err := r.rankings.ListByKey(ctx, from, limit)
	page.Next = next
	for _, row := range rows {
		page.Items = append(page.Items, row.Value.toWireRanking(row.Key))
	}
	return page, err
}

func (r *Rankings) findRanking(ctx context.Context, id string) (row *rankingRow, err error) {
	err = r.journal.ReadSnapshot(ctx, func(s *journal.Snapshot) error {
		row = r.rankings.Read(s, id)
		if row == nil {
			return newNotFoundError(id)
		}
		return nil
	})
	return row, err
}

func newNotFoundError(id string) error {
	return problem.NotFound("there is no ranking %q; create it with PUT first", id)
}

func (row *rankingRow) toWireRanking(id string) wire.Ranking {
	return wire.Ranking{ID: id, Weights: row.settings().getWeights(), TimeZone: row.TimeZone, HalfLifeHours: row.HalfLifeHours}
}

// HistoryQuery selects the scores of one item over a range of periods.
type HistoryQuery struct {
	Ranking, Item string
	Group         string // the whole ranking if empty
	Period        string // "day", "week" or "month"
	From, To      string // YYYY-MM-DD; unbounded if empty
}

// parseDayRange returns the first and last day of the periods that overlap From to To.
func (h HistoryQuery) parseDayRange() (first, last day, err error) {
	if h.Period != periodDay && h.Period != periodWeek && h.Period != periodMonth {
		return 0, 0, problem.InvalidField("period", "is %.40q; for a history it must be day, week or month", h.Period)
	}
	first, err = parseDay("from", h.From, counterstore.AllTime+1)
	if err == nil {
		last, err = parseDay("to", h.To, counterstore.MaxDay-1)
	}
	if err == nil && first > last {
		err = problem.InvalidField("from", "is %s, after to, which is %s; swap them", h.From, h.To)
	}
	return max(getPeriod(h.Period, first).first, counterstore.AllTime+1), min(getPeriod(h.Period, last).last, counterstore.MaxDay), err
}

// ListHistory returns a page of the periods in which an item has counts, oldest first.
func (r *Rankings) ListHistory(ctx context.Context, h HistoryQuery, from string, limit int) (page wire.Page[wire.PeriodScore], _ error) {
	first, last, err := h.parseDayRange()
	if err != nil {
		return page, err
	}
	cursorKind := "history" + separator + h.Ranking + separator + h.Item + separator + h.Group + separator + h.Period
	var cursorDay int64
	if _, err := cursor.Decode(from, cursorKind, &cursorDay); err != nil || cursorDay > int64(counterstore.MaxDay) {
		return page, cursor.ErrInvalid
	}
	row, err := r.findRanking(ctx, h.Ranking)
	if err != nil {
		return page, err
	}
	s := row.settings()
	for first = day(max(int64(first), cursorDay)); first <= last; {
		countsByPeriod := map[day][]int64{} // by the period's first day, then by slot
		filter := s.newFilter(h.Group, first, last)
		end, err := r.counters.ScanItem(ctx, filter, h.Item, func(c *counterstore.Cell, a counterstore.Amount) {
			start := getPeriod(h.Period, c.Day).first
			if countsByPeriod[start] == nil {
				countsByPeriod[start] = make([]int64, len(s.kinds))
			}
			countsByPeriod[start][c.Slot] += a.Count
		})
		if err != nil {
			return page, err
		}
		if end <= last {
			end = getPeriod(h.Period, end).first // the scan stopped inside this period, so the next scan repeats it
		}
		for _, start := range slices.Sorted(maps.Keys(countsByPeriod)) {
			score := s.toWirePeriodScore(getPeriod(h.Period, start), countsByPeriod[start])
			if start >= end || len(score.Counts) == 0 {
				continue
			}
			if len(page.Items) == limit {
				page.Next = cursor.Encode(cursorKind, "", int64(start))
				return page, nil
			}
			page.Items = append(page.Items, score)
		}
		first = end
	}
	return page, nil
}

func (s *settings) toWirePeriodScore(p period, counts []int64) wire.PeriodScore {
	score := wire.PeriodScore{Period: p.formatName(), Counts: map[string]int64{}}
	for slot, count := range counts {
		if count != 0 {
			score.Counts[s.kinds[slot].Name] = count
			score.Score += count * s.kinds[slot].Weight
		}
	}
	return score
}

// ListDailyCounts returns a page of a ranking's daily counts as the events that would rebuild them, ordered by day,
// group and item.
func (r *Rankings) ListDailyCounts(ctx context.Context, id, from string, limit int) (page wire.Page[wire.Event], _ error) {
	cursorKind := "counts" + separator + id
	startKey, err := cursor.Decode(from, cursorKind)
	if err != nil {
		return page, err
	}
	row, err := r.findRanking(ctx, id)
	if err != nil {
		return page, err
	}
	s := row.settings()
	err = r.counters.ScanDailyCounts(ctx, s.number, len(s.kinds), startKey, func(c *counterstore.Cell, count int64) bool {
		if len(page.Items) == limit {
			page.Next = cursor.Encode(cursorKind, string(c.AppendKey(nil)))
			return false
		}
		page.Items = append(page.Items, s.toWireEvent(c, count))
		return true
	})
	return page, err
}

func (s *settings) toWireEvent(c *counterstore.Cell, count int64) wire.Event {
	at := getDayStart(c.Day, s.zone).UTC()
	if at.Year() < 1 {
		at = time.Time{} // the minimum time of an event
	}
	e := wire.Event{Item: string(c.Item), Kind: s.kinds[c.Slot].Name, Count: &count, At: &at}
	if len(c.Group) > 0 {
		e.Group = new(string(c.Group))
	}
	return e
}
