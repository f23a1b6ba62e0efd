package feed

import (
	"context"
	"encoding/json/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/throng/throng/bench/rig"
)

// pullQuery finds the page from the index alone, and fetches only its 20 bodies.
const pullQuery = `
	SELECT '{"items":[' || string_agg((SELECT body FROM posts WHERE posts.seq = page.seq), ',' ORDER BY seq DESC) || ']}'
	FROM (SELECT newest.seq FROM follows,
		LATERAL (SELECT seq FROM posts WHERE author = target ORDER BY seq DESC LIMIT 20) AS newest
		WHERE actor = $1 ORDER BY newest.seq DESC LIMIT 20) AS page`

type postgresPeer []*pgx.Conn

func (w *dataset) startPostgres(r *rig.Rig) (peer postgresPeer) {
	ctx, url := context.Background(), rig.Must(r.StartPostgres().CreateDatabase())
	for range 4 {
		conn := rig.Must(pgx.Connect(ctx, url))
		r.Cleanup(func() { _ = conn.Close(ctx) })
		peer = append(peer, conn)
	}
	var follows, posts [][]any
	for user := range readerCount {
		for _, target := range append([]int{user}, w.follows[user]...) {
			follows = append(follows, []any{user, target})
		}
	}
	for i, p := range w.posts {
		posts = append(posts, []any{i, p.author, string(rig.Must(json.Marshal(w.toWirePost(i))))})
	}
	conn := peer[0]
	rig.Must(conn.Exec(ctx, "CREATE TABLE follows (actor bigint, target bigint); CREATE TABLE posts (seq bigint, author bigint, body text)"))
	rig.Must(conn.CopyFrom(ctx, pgx.Identifier{"follows"}, []string{"actor", "target"}, pgx.CopyFromRows(follows)))
	rig.Must(conn.CopyFrom(ctx, pgx.Identifier{"posts"}, []string{"seq", "author", "body"}, pgx.CopyFromRows(posts)))
	rig.Must(conn.Exec(ctx, "ALTER TABLE follows ADD PRIMARY KEY (actor, target); ALTER TABLE posts ADD PRIMARY KEY (seq); CREATE INDEX ON posts (author, seq DESC)"))
	rig.Must(conn.Exec(ctx, "VACUUM (FREEZE, ANALYZE)"))
	rig.Must(conn.Exec(ctx, "CHECKPOINT"))
	w.verifyPages("PostgreSQL", func(user int) []byte { return queryTimeline(conn, user) })
	return peer
}

func queryTimeline(conn *pgx.Conn, user int) (page []byte) {
	rig.RequireNoError(conn.QueryRow(context.Background(), pullQuery, user).Scan(&page))
	return page
}

func (p postgresPeer) newSide(r *rig.Rig) rig.Side {
	return rig.Side{Name: "(c) PostgreSQL pull query, no HTTP", Run: func() (total rig.Measurement) {
		measurements := make([]rig.Measurement, len(p))
		count := int(r.Duration / (2 * time.Millisecond))
		var wg sync.WaitGroup
		elapsed := rig.MeasureDuration(func() {
			for c, conn := range p {
				random := r.NewRandom(uint64(c))
				wg.Go(func() {
					measurements[c] = rig.MeasureSequential(count, func(int) { queryTimeline(conn, random.IntN(readerCount)) })
				})
			}
			wg.Wait()
		})
		total = measurements[0]
		total.Rate = float64(count*len(p)) / elapsed.Seconds()
		return total
	}}
}
