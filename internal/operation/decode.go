package operation

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/wire"
)

var rejectUnknownMembers = json.RejectUnknownMembers(true)

// bindBody decodes body as a JSON object, regardless of the request's content type.
func (c *Context) bindBody(body []byte) error {
	if c.operation.bodyIndex == nil {
		if len(body) == 0 {
			return nil
		}
		return decodeObject(body, &struct{}{})
	}
	target := reflect.ValueOf(c.input).Elem().FieldByIndex(c.operation.bodyIndex).Addr().Interface()
	if custom, ok := target.(interface{ decodeBody([]byte) error }); ok {
		return custom.decodeBody(body)
	}
	return decodeObject(body, target)
}

func decodeObject(text []byte, target any) error {
	err := json.Unmarshal(text, target, rejectUnknownMembers)
	isObject := jsontext.Value(text).Kind() == '{'
	if err == nil && isObject {
		return nil
	}
	// Unmarshal stops at the first error, but a later syntax error takes precedence over a wrong type.
	if err := json.Unmarshal(text, new(jsontext.Value)); err != nil {
		return problem.New(http.StatusBadRequest, "malformed", "the body is not JSON: %s",
			strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	if p, ok := errors.AsType[*problem.Error](err); ok {
		return p
	}
	semanticErr, ok := errors.AsType[*json.SemanticError](err)
	if !ok || !isObject {
		return problem.Invalid("expected a JSON object")
	}
	field := strings.ReplaceAll(strings.TrimPrefix(string(semanticErr.JSONPointer), "/"), "/", ".")
	if errors.Is(err, json.ErrUnknownName) {
		return problem.Invalid("%.80q is not a field of this request; check its spelling and letter case", field)
	}
	return problem.InvalidField(fmt.Sprintf("%.200s", field), "must be %s", describeType(semanticErr.GoType))
}

var descriptionByKind = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Bool: "true or false", reflect.Float64: "a number",
	reflect.Slice: "an array", reflect.Struct: "an object", reflect.Map: "an object",
}

func describeType(t reflect.Type) string {
	switch {
	case t == nil:
		return "of another type"
	case t == reflect.TypeFor[time.Time]():
		return timeFormatHint
	case t.Kind() == reflect.Pointer:
		return describeType(t.Elem())
	}
	return cmp.Or(descriptionByKind[t.Kind()], "a 64-bit integer")
}

// boundedList is an array whose decoding stops at wire.MaxBatchItems, which bounds the memory that a body can cost.
type boundedList[T any] []T

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (l *boundedList[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, (*[]T)(l))
	}
	*l = boundedList[T]{}
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' {
		count := len(*l)
		if count == wire.MaxBatchItems {
			return problem.TooLarge("a batch has at most %d items; split it", wire.MaxBatchItems)
		}
		if count == cap(*l) { // append grows a long slice by a quarter, and would copy it dozens of times
			*l = slices.Grow(*l, min(3*count+16, wire.MaxBatchItems-count))
		}
		*l = (*l)[:count+1]
		err = json.UnmarshalDecode(decoder, &(*l)[count])
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}
