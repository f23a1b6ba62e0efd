package places

import (
	"context"
	"time"

	"github.com/throng/throng/internal/domain/places/geoindex"
	"github.com/throng/throng/internal/storage/database"
)

const (
	indexRowsPerQuery   = 50_000
	progressLogInterval = 2 * time.Second
)

func (p *Places) loadSearchIndex(q database.Querier, _ []searchIndexKey) ([]*searchIndex, error) {
	index := newSearchIndex(p.store.Budget.Bytes())
	var maxNumber int64
	err := q.Run(
		database.Statement{SQL: "SELECT max(number) FROM places", Scan: func(r database.Row) { maxNumber = r.Int(0) }},
		p.calendarTable.SelectStatement("", nil, index.schedules.setCalendar))
	builder := geoindex.NewBuilder(&index.labelSets)
	start, lastLogTime := time.Now(), time.Now()
	for row := (placeRow{}); err == nil && row.Number < maxNumber; {
		if time.Since(lastLogTime) > progressLogInterval {
			p.store.Log.Info("loading places", "percent", 100*row.Number/maxNumber)
			lastLogTime = time.Now()
		}
		err = q.Run(database.Statement{
			SQL: `SELECT number, lat, lon, categories, hours, time_zone, holidays
				FROM places WHERE number > $1 ORDER BY number LIMIT $2`,
			Args: []any{row.Number, int64(indexRowsPerQuery)}, Scan: func(r database.Row) {
				row = placeRow{
					Number: r.Int(0), Lat: int32(r.Int(1)), Lon: int32(r.Int(2)),
					Categories: r.Text(3), Hours: r.Text(4), TimeZone: r.Text(5), Holidays: r.Text(6),
				}
				builder.Add(index.acquireEntry(&row))
			},
		})
	}
	if err != nil {
		return nil, err
	}
	index.primary = builder.Build()
	index.growDirectMapped()
	if time.Since(start) > progressLogInterval {
		p.store.Log.Info("loaded places", "count", index.primary.Len(), "took", time.Since(start).Round(time.Millisecond))
	}
	return []*searchIndex{index}, nil
}

func (p *Places) loadEncodedPlaces(q database.Querier, numbers []int64) ([]*encodedPlace, error) {
	encoded := make([]*encodedPlace, len(numbers))
	indexByNumber := make(map[int64]int, len(numbers))
	for i, number := range numbers {
		indexByNumber[number] = i
	}
	statement := p.placeTable.SelectStatement("WHERE number = $1", nil, func(id string, row *placeRow) {
		encoded[indexByNumber[row.Number]] = newEncodedPlace(id, row)
	})
	statement.Each = []database.Column{numbers}
	return encoded, q.Run(statement)
}

// listNumbers returns the first limit place numbers above afterNumber, as hits in which only Number is set.
func (p *Places) listNumbers(ctx context.Context, afterNumber, limit int64) (hits []geoindex.Hit, err error) {
	err = p.journal.Query(ctx, database.Statement{
		SQL:  "SELECT number FROM places WHERE number > $1 ORDER BY number LIMIT $2",
		Args: []any{afterNumber, limit},
		Scan: func(r database.Row) { hits = append(hits, geoindex.Hit{Entry: geoindex.Entry{Number: r.Int(0)}}) }})
	return hits, err
}
