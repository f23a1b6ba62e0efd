package drops

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

// sale is a set of users who each claim once.
type sale struct {
	users                            []string
	quantity, connections, batchSize int
}

func newSale(r *rig.Rig, users, quantity, connections int) sale {
	s := sale{quantity: quantity, connections: connections, batchSize: 1}
	for random := r.NewRandom(1); len(s.users) < users; {
		s.users = append(s.users, fmt.Sprintf("%016x", random.Uint64()))
	}
	return s
}

// claimSystem is a running system under test.
type claimSystem struct {
	name          string
	server        *rig.Process
	createDrop    func(drop string, quantity int)
	formatRequest func(drop string, quantity int, users []string) []byte
	parse         responseParser
	countClaims   func(drop string) int64

	isReference bool
}

var saleCount int

// run runs a sale in a new drop, and compares the responses with the stored claims.
func (s sale) run(system claimSystem) rig.Measurement {
	saleCount++
	drop := fmt.Sprintf("sale%d-%d", saleCount, s.quantity)
	system.createDrop(drop, s.quantity)
	c := loadGenerator{claimsPerRequest: s.batchSize, connections: s.connections, parse: system.parse}
	for users := range slices.Chunk(s.users, s.batchSize) {
		c.requests = append(c.requests, system.formatRequest(drop, s.quantity, users))
	}
	measurement, counts := c.run(system.server)
	if expected := (claimCounts{s.quantity, len(s.users) - s.quantity}); counts != expected || system.countClaims(drop) != int64(s.quantity) {
		rig.Failf("%s: got responses %+v and %d stored claims, expected %+v", system.name, counts, system.countClaims(drop), expected)
	}
	return measurement
}

func (s sale) compare(r *rig.Rig, title string, systems ...claimSystem) {
	var sides []rig.Side
	for _, system := range systems {
		sides = append(sides, rig.Side{Name: system.name, IsReference: system.isReference, Run: func() rig.Measurement { return s.run(system) }})
	}
	r.Compare(title, sides...)
}

func formatHTTPRequest(drop string, _ int, users []string) []byte {
	if len(users) == 1 {
		return rig.FormatRequest("PUT", "/v1/drops/"+drop+"/claims/"+users[0], nil)
	}
	var batch wire.Batch[wire.ClaimItem]
	for _, user := range users {
		batch.Items = append(batch.Items, wire.ClaimItem{Drop: drop, User: user})
	}
	return rig.FormatRequest("POST", "/v1/batch/claims", batch)
}

func newThrongSystem(name string, server *rig.Process) claimSystem {
	return claimSystem{
		name: name, server: server, formatRequest: formatHTTPRequest, parse: parseHTTPResponse,
		createDrop: func(drop string, quantity int) {
			server.Request("PUT", "/v1/drops/"+drop, wire.NewDrop{Quantity: new(int64(quantity))})
		},
		countClaims: func(drop string) int64 {
			return rig.Decode[wire.Drop](server.Request("GET", "/v1/drops/"+drop, nil)).Claimed
		},
	}
}

func startThrongOnSQLite(r *rig.Rig) claimSystem {
	return newThrongSystem("Throng on SQLite", r.StartThrong())
}

func startThrongOnPostgres(r *rig.Rig) claimSystem {
	return newThrongSystem("Throng on PostgreSQL", r.StartThrong("--database", rig.Must(r.StartPostgres().CreateDatabase())))
}

func startValkeySystems(r *rig.Rig) (alone, behindHTTP claimSystem) {
	// No rewrite of the log, which would compete for the core, and a listen backlog for a burst of connections.
	server := r.StartValkey("--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0", "--tcp-backlog", "4096")
	client := dialValkey(server.Address)
	r.Cleanup(client.Close)
	digest := rig.Must(client.Do(context.Background(), client.B().ScriptLoad().Script(claimScript).Build()).ToString())
	alone = claimSystem{
		name: "Valkey alone, no HTTP", isReference: true, server: server, parse: parseValkeyResponse, createDrop: func(string, int) {},
		formatRequest: func(drop string, quantity int, users []string) (request []byte) {
			for _, user := range users {
				request = appendValkeyCommand(request, "EVALSHA", digest, "1", drop, user, strconv.Itoa(quantity))
			}
			return request
		},
		countClaims: func(drop string) int64 {
			return rig.Must(client.Do(context.Background(), client.B().Hlen().Key(drop).Build()).AsInt64())
		},
	}
	behindHTTP = alone
	behindHTTP.name, behindHTTP.server = "Valkey behind HTTP", r.StartPeer("valkey", server.Address, digest)
	behindHTTP.formatRequest, behindHTTP.parse = formatHTTPRequest, parseHTTPResponse
	return alone, behindHTTP
}

func startSQLSystem(r *rig.Rig) claimSystem {
	ctx, url := context.Background(), rig.Must(r.StartPostgres().CreateDatabase())
	pool := rig.Must(pgxpool.New(ctx, url))
	r.Cleanup(pool.Close)
	rig.Must(pool.Exec(ctx, sqlSchema))
	return claimSystem{
		name: "PostgreSQL behind HTTP, a transaction a claim", server: r.StartPeer("sql", url), formatRequest: formatHTTPRequest, parse: parseHTTPResponse,
		createDrop: func(drop string, quantity int) {
			rig.Must(pool.Exec(ctx, "INSERT INTO drops VALUES ($1, $2)", drop, quantity))
		},
		countClaims: func(drop string) (claims int64) {
			rig.RequireNoError(pool.QueryRow(ctx, "SELECT count(*) FROM claims WHERE drop_id = $1", drop).Scan(&claims))
			return claims
		},
	}
}
