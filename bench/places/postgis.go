package places

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/throng/throng/bench/rig"
)

const postgisConnections = 8

// postgis is a table of places with a GiST index, searched in nearest-neighbor order with no HTTP.
type postgis struct {
	name, query  string
	conns        []*pgx.Conn
	loadDuration time.Duration
}

// loadPostGIS makes two tables. Geography is right everywhere, as Throng is. Web Mercator is faster, but
// its distances are approximate, and it is wrong at the poles and across 180°.
func loadPostGIS(r *rig.Rig, file string) (sphere, plane postgis) {
	ctx, url := context.Background(), r.StartPostgres("random_page_cost=1.1", "autovacuum=off", "plan_cache_mode=force_generic_plan").URL("postgres")
	var conns []*pgx.Conn
	for range postgisConnections {
		conn := rig.Must(pgx.Connect(ctx, url))
		r.Cleanup(func() { _ = conn.Close(ctx) })
		conns = append(conns, conn)
	}
	exec := func(format string, args ...any) { rig.Must(conns[0].Exec(ctx, fmt.Sprintf(format, args...))) }
	exec("CREATE EXTENSION postgis")

	// point makes the indexed value from a longitude and a latitude, and scale turns <-> into meters.
	load := func(name, table, kind, point, scale string) postgis {
		p := postgis{name: name, conns: conns}
		p.loadDuration = rig.MeasureDuration(func() {
			exec(`CREATE TABLE %s (id text COLLATE "C", name text, lat float8, lon float8, category text, hours text,
				at %s GENERATED ALWAYS AS (%s) STORED)`, table, kind, fmt.Sprintf(point, "lon", "lat"))
			rows := rig.Must(os.Open(file))
			defer rows.Close()
			rig.Must(conns[0].PgConn().CopyFrom(ctx, rows, "COPY "+table+" (id, name, lat, lon, category, hours) FROM STDIN (FORMAT csv, HEADER)"))
			exec("ALTER TABLE %s ADD PRIMARY KEY (id); CREATE INDEX ON %[1]s USING gist (at)", table)
		})
		exec("VACUUM ANALYZE %s", table)
		// Cutting at the radius afterwards is faster than ST_DWithin.
		p.query = fmt.Sprintf(`SELECT gap * %[3]s, id, name, lat, lon, category, hours
			FROM (SELECT *, at <-> (SELECT %[2]s) AS gap FROM %[1]s ORDER BY gap LIMIT %[4]d) AS nearest WHERE gap * %[3]s <= $3`,
			table, fmt.Sprintf(point, "$1::float8", "$2::float8"), scale, pageSize)
		return p
	}
	defer exec("CHECKPOINT")
	return load("PostGIS geography", "on_sphere", "geography", "ST_Point(%s, %s, 4326)::geography", "1"),
		load("PostGIS Web Mercator", "on_plane", "geometry",
			"ST_Point(6371008.8 * radians(%s), 6371008.8 * asinh(tan(radians(%s))))", "(SELECT cos(radians($2)))")
}

func (p postgis) findNearest(conn int, c position, radius float64) (meters []float64) {
	rows := rig.Must(p.conns[conn].Query(context.Background(), p.query, c.lon, c.lat, radius))
	var distance float64
	rig.Must(pgx.ForEachRow(rows, []any{&distance, nil, nil, nil, nil, nil, nil}, func() error {
		meters = append(meters, distance)
		return nil
	}))
	return meters
}

func (p postgis) newSide(r *rig.Rig, centers []position, radius float64) rig.Side {
	return rig.Side{Name: p.name + ", no HTTP", Run: func() rig.Measurement {
		return runClosedLoop(r, len(p.conns), func(conn, i int) { p.findNearest(conn, centers[i%len(centers)], radius) })
	}}
}
