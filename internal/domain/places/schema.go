package places

import (
	"embed"

	"github.com/throng/throng/internal/domain/places/geoindex"
	"github.com/throng/throng/internal/storage/journal"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	placeTableName    = "places"
	lastNumberCounter = "number"
	categorySeparator = "\n"
)

type placeRow struct {
	Number        int64  `db:"number"` // identifies the place in memory; never reused
	Lat           int32  `db:"lat"`    // in geoindex units, like Lon
	Lon           int32  `db:"lon"`
	Categories    string `db:"categories"` // joined by categorySeparator
	Hours         string `db:"hours"`
	TimeZone      string `db:"time_zone"`
	TimeZoneGiven bool   `db:"time_zone_given"` // if false, TimeZone is derived from the position
	Holidays      string `db:"holidays"`        // a key of calendarTable
	Name          string `db:"name"`
	Data          string `db:"data"`
}

func (r *placeRow) point() geoindex.Point { return geoindex.Point{Lat: r.Lat, Lon: r.Lon} }

type calendarRow struct {
	Dates string `db:"dates"` // YYYY-MM-DD, sorted, comma-separated
}

func (p *Places) declareTables(j *journal.Journal) {
	p.placeTable = journal.NewTable[string, placeRow](j,
		journal.TableSpec{Name: placeTableName, Key: "id", CachePolicy: journal.CacheOnRead})
	p.counters = journal.NewCounters(j, "places_counters")
	p.calendarTable = journal.NewTable[string, calendarRow](j, journal.TableSpec{Name: "places_holidays", Key: "id"})
}
