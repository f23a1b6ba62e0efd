package drops

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/valkey-io/valkey-go"
	"github.com/valyala/fasthttp"

	"github.com/throng/throng/bench/rig"
)

// The peers return a new position, the negative of an earlier one, or 0 for sold out. They keep
// only that: no code, times, schedule or changes.

// claimScript takes the quantity as an argument, so that a rejection is two commands and a win writes once.
const claimScript = `
local position = redis.call('HGET', KEYS[1], ARGV[1])
if position then return -position end
position = redis.call('HLEN', KEYS[1]) + 1
if position > tonumber(ARGV[2]) then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], position)
return position`

const sqlSchema = `
CREATE TABLE drops (id text PRIMARY KEY, quantity bigint NOT NULL, claimed bigint NOT NULL DEFAULT 0) WITH (fillfactor = 10);
CREATE TABLE claims (drop_id text COLLATE "C", user_id text COLLATE "C", position bigint NOT NULL, PRIMARY KEY (drop_id, user_id))`

// claimSQL is one statement, so the drop's row is locked for no round trip, and not at all once sold out.
const claimSQL = `
WITH mine AS (SELECT position FROM claims WHERE drop_id = $1 AND user_id = $2),
unit AS (UPDATE drops SET claimed = claimed + 1 WHERE id = $1 AND claimed < quantity AND NOT EXISTS (SELECT FROM mine) RETURNING claimed),
won AS (INSERT INTO claims SELECT $1, $2, claimed FROM unit RETURNING position)
SELECT coalesce((SELECT position FROM won), -(SELECT position FROM mine), 0)`

func dialValkey(address string) valkey.Client {
	// One connection, on which the client pipelines concurrent calls.
	return rig.Must(valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{address}, DisableCache: true, ForceSingleClient: true, PipelineMultiplex: -1, RingScaleEachConn: 14,
	}))
}

// newValkeyHandler takes Valkey's address and the script's digest. A drop's id ends with its quantity.
func newValkeyHandler(args []string) fasthttp.RequestHandler {
	client := dialValkey(args[0])
	return newClaimHandler(func(drop, user string) (int64, error) {
		_, quantity, _ := strings.Cut(drop, "-")
		return client.Do(context.Background(), client.B().Evalsha().Sha1(args[1]).Numkeys(1).Key(drop).Arg(user, quantity).Build()).AsInt64()
	})
}

func newSQLHandler(args []string) fasthttp.RequestHandler {
	pool := rig.Must(pgxpool.New(context.Background(), args[0])) // four connections: more would only queue on the drop's row
	return newClaimHandler(func(drop, user string) (position int64, err error) {
		err = pool.QueryRow(context.Background(), claimSQL, drop, user).Scan(&position)
		return position, err
	})
}

func newClaimHandler(claim func(drop, user string) (int64, error)) fasthttp.RequestHandler {
	return func(request *fasthttp.RequestCtx) {
		drop, user, _ := strings.Cut(strings.TrimPrefix(string(request.Path()), "/v1/drops/"), "/claims/")
		position, err := claim(drop, user)
		request.SetContentType("application/json")
		switch {
		case err != nil:
			request.Error(err.Error(), fasthttp.StatusInternalServerError)
		case position == 0:
			request.SetStatusCode(fasthttp.StatusConflict)
			request.SetBodyString(`{"code":"sold_out"}`)
		default:
			if position > 0 {
				request.SetStatusCode(fasthttp.StatusCreated)
			}
			request.SetBodyString(`{"position":` + strconv.FormatInt(max(position, -position), 10) + "}")
		}
	}
}

func appendValkeyCommand(b []byte, words ...string) []byte {
	b = fmt.Appendf(b, "*%d\r\n", len(words))
	for _, word := range words {
		b = fmt.Appendf(b, "$%d\r\n%s\r\n", len(word), word)
	}
	return b
}
