package rankings

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"
	"github.com/valyala/fasthttp"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

// forEachIncrement names an event's ZINCRBYs: a sorted set for each period, and as many again for its group.
// The peer does not compute dates.
func forEachIncrement(e *wire.Event, increment func(key string, by int64)) {
	for _, period := range periods {
		increment(period, weights[e.Kind])
		if e.Group != nil {
			increment(period+*e.Group, weights[e.Kind])
		}
	}
}

// pipeline is a batch of commands as Valkey reads them.
type pipeline struct {
	text     []byte
	commands int
}

func newPipelines(batches [][]wire.Event) []pipeline {
	pipelines := make([]pipeline, len(batches))
	for i, batch := range batches {
		p := &pipelines[i]
		for _, e := range batch {
			forEachIncrement(&e, func(key string, by int64) {
				p.text, p.commands = append(p.text, "*4\r\n"...), p.commands+1
				for _, word := range [...]string{"ZINCRBY", key, strconv.FormatInt(by, 10), e.Item} {
					p.text = append(strconv.AppendInt(append(p.text, '$'), int64(len(word)), 10), "\r\n"...)
					p.text = append(append(p.text, word...), "\r\n"...)
				}
			})
		}
	}
	return pipelines
}

// roundTrip sends the pipeline and reads its replies, which are two lines each.
func (p pipeline) roundTrip(conn net.Conn, buffer []byte) error {
	_, err := conn.Write(p.text)
	for lines := 2 * p.commands; lines > 0 && err == nil; {
		var n int
		if n, err = conn.Read(buffer); bytes.IndexByte(buffer[:n], '-') >= 0 {
			return fmt.Errorf("valkey: %.200s", buffer[:n])
		}
		lines -= bytes.Count(buffer[:n], []byte("\n"))
	}
	return err
}

// replayPipelines is the load for Valkey alone: the same events as the others get, which valkey-benchmark cannot send.
func replayPipelines(server *rig.Process, pipelines []pipeline, connections int, more func(sent int) bool) rig.Measurement {
	var sent atomic.Int64
	var senders sync.WaitGroup
	times, errs := make([][]time.Duration, connections), make([]error, connections)
	elapsed := rig.MeasureDuration(func() {
		for i := range connections {
			conn, buffer := rig.Must(net.Dial("tcp", server.Address)), make([]byte, 256<<10)
			senders.Go(func() {
				defer conn.Close()
				for n := int(sent.Add(1)) - 1; more(n) && errs[i] == nil; n = int(sent.Add(1)) - 1 {
					times[i] = append(times[i], rig.MeasureDuration(func() { errs[i] = pipelines[n%len(pipelines)].roundTrip(conn, buffer) }))
				}
			})
		}
		senders.Wait()
	})
	rig.RequireNoError(errors.Join(errs...))
	all := slices.Sorted(slices.Values(slices.Concat(times...)))
	return rig.Measurement{Rate: float64(len(all)) / elapsed.Seconds(), P50: all[len(all)/2], P99: all[len(all)*99/100]}
}

// peer is the service that an app would build on Valkey. Its client pipelines concurrent calls on one connection.
type peer struct{ valkey.Client }

func newValkeyHandler(args []string) fasthttp.RequestHandler {
	p := peer{rig.Must(valkey.NewClient(valkey.ClientOption{
		InitAddress: args[:1], DisableCache: true, ForceSingleClient: true, AlwaysPipelining: true, PipelineMultiplex: -1,
	}))}
	return func(request *fasthttp.RequestCtx) {
		item, isItem := strings.CutPrefix(string(request.Path()), rankingPath+"/items/")
		board := string(request.QueryArgs().Peek("period")) + string(request.QueryArgs().Peek("group"))
		var err error
		response := request.Response.SwapBody(nil)[:0]
		switch {
		case request.IsPost():
			response, err = p.recordEvents(response, request.PostBody())
		case request.IsPut():
			data := rig.Decode[wire.ItemDetails](request.PostBody()).Data
			err = p.Do(context.Background(), p.B().Hset().Key("details").FieldValue().FieldValue(item, string(data)).Build()).Error()
		case isItem:
			response, err = p.appendItemRank(response, board, item)
		default:
			response, err = p.appendTop(response, board)
		}
		request.SetContentType("application/json")
		if request.Response.SwapBody(response); err != nil {
			request.Error(err.Error(), fasthttp.StatusInternalServerError)
		}
	}
}

func (p peer) recordEvents(response, body []byte) ([]byte, error) {
	var batch wire.Events
	if err := json.Unmarshal(body, &batch); err != nil {
		return nil, err
	}
	commands := make(valkey.Commands, 0, len(periods)*len(batch.Events))
	for i := range batch.Events {
		e := &batch.Events[i]
		forEachIncrement(e, func(key string, by int64) {
			commands = append(commands, p.B().Zincrby().Key(key).Increment(float64(by)).Member(e.Item).Build())
		})
	}
	for _, result := range p.DoMulti(context.Background(), commands...) {
		if err := result.Error(); err != nil {
			return nil, err
		}
	}
	return fmt.Appendf(response, `{"accepted":%d}`, len(batch.Events)), nil
}

func (p peer) appendTop(response []byte, board string) ([]byte, error) {
	scores, err := p.Do(context.Background(), p.B().Zrange().Key(board).Min("0").Max("9").Rev().Withscores().Build()).AsZScores()
	if err != nil {
		return nil, err
	}
	items := make([]string, len(scores))
	for i, s := range scores {
		items[i] = s.Member
	}
	details, err := p.Do(context.Background(), p.B().Hmget().Key("details").Field(items...).Build()).AsStrSlice()
	if err != nil {
		return nil, err
	}
	response = append(response, `{"items":[`...)
	for i, s := range scores {
		response = append(appendEntry(response, int64(i), s.Member, s.Score, details[i]), ',')
	}
	return append(response[:len(response)-1], "]}"...), nil
}

func (p peer) appendItemRank(response []byte, board, item string) ([]byte, error) {
	results := p.DoMulti(context.Background(),
		p.B().Zrevrank().Key(board).Member(item).Withscore().Build(), p.B().Hget().Key("details").Field(item).Build())
	pair, err := results[0].ToArray()
	if err != nil {
		return nil, err
	}
	index, _ := pair[0].AsInt64()
	score, _ := pair[1].AsFloat64()
	data, _ := results[1].ToString() // it may have none
	return appendEntry(response, index, item, score, data), nil
}

func appendEntry(response []byte, index int64, item string, score float64, data string) []byte {
	response = strconv.AppendInt(append(response, `{"rank":`...), index+1, 10)
	response, _ = jsontext.AppendQuote(append(response, `,"item":`...), item)
	response = strconv.AppendInt(append(response, `,"score":`...), int64(score), 10)
	if data != "" {
		response = append(append(response, `,"data":`...), data...)
	}
	return append(response, '}')
}
