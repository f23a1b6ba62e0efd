package rankings

import (
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/wire"
)

func TestValidateEventReportsRejectedField(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	validator := NewEventValidator(map[string]int64{"view": 1, "order": 4})
	// The cases share the validator: accepted events count toward the 2^53 bound, and rejected events do not.
	for i, c := range []struct {
		event         wire.Event
		expectedField string
	}{
		{wire.Event{Kind: "view"}, "item"},
		{wire.Event{Item: "a", Kind: "click"}, "kind"},
		{wire.Event{Item: "a", Kind: "view", Group: new("")}, "group"},
		{wire.Event{Item: "a", Kind: "view", At: new(now.Add(6 * time.Minute))}, "at"},
		{wire.Event{Item: "a", Kind: "view", Count: new(int64(maxScore + 1))}, "count"},
		{wire.Event{Item: "a", Kind: "order", Count: new(int64(maxScore/4 + 1))}, "count"},
		{wire.Event{Item: "a", Kind: "order", Count: new(int64(maxScore / 4)), At: new(now.Add(4 * time.Minute))}, ""},
		{wire.Event{Item: "a", Kind: "view"}, "count"},
		{wire.Event{Item: "a", Kind: "view", Count: new(int64(-1))}, ""},
	} {
		err := validator.ValidateEvent(&c.event, now)
		if field := problem.FieldOf(err); field != c.expectedField || field == "" && err != nil {
			t.Errorf("case %d: expected field %q, got %q (%v)", i, c.expectedField, field, err)
		}
	}
}

func TestValidateEventsPrefixesFieldWithEventIndex(t *testing.T) {
	_, err := ValidateEvents([]wire.Event{{Item: "a", Kind: "view"}, {Item: "a"}})
	if problem.FieldOf(err) != "events.1.kind" || !strings.HasPrefix(err.Error(), "events.1.kind is ") {
		t.Fatalf("expected field and detail prefix events.1.kind, got field %q and error %v", problem.FieldOf(err), err)
	}
}
