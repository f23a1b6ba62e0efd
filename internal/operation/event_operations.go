package operation

import (
	"reflect"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/rankings"
	"github.com/throng/throng/internal/jsonenc"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/wire"
)

const maxIdempotencyKeyBytes = 255

func (r *registry) addEventOperations() {
	r.add(Operation{
		ID: "countEvents", Pattern: "POST /v1/rankings/{id}/events", Tag: "Rankings", Summary: "Count events",
		Description: "Counts up to 10,000 events atomically. After the response they are durable and visible to every read.",
		Permission:  auth.RankingsWrite, ErrorCodes: notFound, WriteQueue: r.Rankings,
	}, func(c *Context, in *struct {
		rankingPath
		Key  *string `header:"Idempotency-Key" doc:"A retry with this key within 24 hours is not counted again." example:"order-1042"`
		Body eventsBody
	}) (encoded[wire.Accepted], error) {
		var key string
		if in.Key != nil {
			key = *in.Key
			if key == "" || len(key) > maxIdempotencyKeyBytes {
				return nil, problem.InvalidField("Idempotency-Key", "is %d bytes long; give 1 to %d", len(key), maxIdempotencyKeyBytes)
			}
		}
		if err := r.Rankings.RecordEvents(c, in.ID, in.Body.events, key); err != nil {
			return nil, err
		}
		e := jsonenc.Encoder{Buffer: c.borrowBuffer()}
		e.WriteInt(`{"accepted":`, int64(len(in.Body.events)))
		e.WriteRaw("}")
		return e.Buffer, nil
	})

	r.add(Operation{
		ID: "listRankingCounts", Pattern: "GET /v1/rankings/{id}/counts", Tag: "Rankings", Summary: "List a ranking's daily counts",
		Description: "Each count is an event at the start of its day, oldest day first. Sent to an empty ranking with the " +
			"same settings, they reproduce the daily, weekly, monthly and total scores, overall and for each group.",
		Permission: auth.RankingsRead, ErrorCodes: notFound,
	}, func(c *Context, in *struct {
		rankingPath
		pageParameters
	}) (wire.Page[wire.Event], error) {
		return r.Rankings.ListDailyCounts(c, in.ID, in.Cursor, in.Limit)
	})
}

// eventsBody is a decoded and validated wire.Events.
type eventsBody struct{ events []rankings.Event }

func (eventsBody) wireType() reflect.Type { return reflect.TypeFor[wire.Events]() }

func (b *eventsBody) decodeBody(body []byte) (err error) {
	var ok bool
	if b.events, ok = scanEvents(string(body)); !ok {
		b.events, err = decodeEvents(body)
	}
	return err
}

func decodeEvents(body []byte) ([]rankings.Event, error) {
	var batch struct {
		Events boundedList[wire.Event] `json:"events"`
	}
	if err := decodeObject(body, &batch); err != nil {
		return nil, err
	}
	if batch.Events == nil {
		return nil, problem.InvalidField("events", "is missing; give an array")
	}
	return rankings.ValidateEvents(batch.Events)
}
