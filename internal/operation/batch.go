package operation

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"reflect"

	"github.com/throng/throng/internal/domain/feed"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/wire"
)

// addBatch registers a bulk write. write returns one outcome for each item, and toResult converts it for the response.
func (r *registry) addBatch[Item, Value any, Result comparable](o Operation,
	write func(context.Context, []Item) ([]journal.Result[Value], error), toResult func(Value, error) Result,
) {
	o.Description += " Items are applied in order, and each has the status that the single request would return."
	r.add(o, func(c *Context, in *struct{ Body batchBody[Item] }) (encoded[wire.Results[Result]], error) {
		outcomes, err := write(c, in.Body.items)
		if err != nil {
			return nil, err
		}
		return appendResults(c.borrowBuffer(), outcomes, in.Body.decodeErrors, toResult)
	})
}

// appendResults appends a wire.Results, with each of decodeErrors at its index among outcomes.
func appendResults[Value any, Result comparable](
	buffer []byte, outcomes []journal.Result[Value], decodeErrors map[int]error, toResult func(Value, error) Result,
) ([]byte, error) {
	out := bytes.NewBuffer(append(buffer, `{"results":[`...))
	var previous Result
	var previousJSON []byte
	for i := range len(outcomes) + len(decodeErrors) {
		if i > 0 {
			out.WriteByte(',')
		}
		outcome := journal.Result[Value]{Err: decodeErrors[i]}
		if outcome.Err == nil {
			outcome, outcomes = outcomes[0], outcomes[1:]
		}
		result := toResult(outcome.Value, outcome.Err)
		if i > 0 && result == previous { // true for most items, and copying is faster than marshaling
			out.Write(previousJSON)
			continue
		}
		start := out.Len()
		previous = result
		if err := json.MarshalWrite(out, &previous); err != nil {
			return nil, err
		}
		previousJSON = out.Bytes()[start:]
	}
	return append(out.Bytes(), "]}"...), nil
}

// batchBody is a wire.Batch in which an item that cannot be decoded does not affect the others.
type batchBody[Item any] struct {
	items        []Item
	decodeErrors map[int]error // by index in the request; items omits these
}

func (batchBody[Item]) wireType() reflect.Type { return reflect.TypeFor[wire.Batch[Item]]() }

func (b *batchBody[Item]) decodeBody(body []byte) (err error) {
	// Nearly every batch is valid, and decoding it in one pass is twice as fast as item by item.
	b.items, err = decodeItems[Item](body)
	if problem.CodeOf(err) != problem.CodeInvalid {
		return err
	}
	rawItems, err := decodeItems[jsontext.Value](body)
	b.items, b.decodeErrors = nil, map[int]error{}
	for i, rawItem := range rawItems {
		var item Item
		if err := decodeObject(rawItem, &item); err != nil {
			b.decodeErrors[i] = err
		} else {
			b.items = append(b.items, item)
		}
	}
	return err
}

func decodeItems[T any](body []byte) ([]T, error) {
	var batch struct {
		Items boundedList[T] `json:"items"`
	}
	err := decodeObject(body, &batch)
	if err == nil && batch.Items == nil {
		err = problem.InvalidField("items", "is missing; give an array")
	}
	return batch.Items, err
}

func toItemResult(successStatus int, err error) wire.Result {
	if err == nil {
		return wire.Result{Status: successStatus}
	}
	p := ToProblem(err)
	return wire.Result{Status: p.Status, Code: p.Code, Detail: p.Detail}
}

func toWriteResult(isCreated, isDeleted bool, err error) wire.Result {
	switch {
	case isCreated:
		return toItemResult(http.StatusCreated, err)
	case isDeleted:
		return toItemResult(http.StatusNoContent, err)
	}
	return toItemResult(http.StatusOK, err)
}

func toNoContentResult(_ feed.EmptyResult, err error) wire.Result {
	return toItemResult(http.StatusNoContent, err)
}
