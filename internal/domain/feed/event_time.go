package feed

import (
	"time"

	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/validate"
)

// eventTime is the optional time that a client supplies for a post, a relation or a like.
type eventTime struct {
	field  string
	micros int64
	isSet  bool
}

func parseEventTime(field string, t *time.Time) (eventTime, error) {
	if t == nil {
		return eventTime{}, nil
	}
	micros, err := validate.ToMicros(field, *t)
	return eventTime{field, micros, true}, err
}

// assignTimestamp returns the write's journal timestamp and the time to store. That time never exceeds the timestamp,
// because a poll cursor at a later time would skip the posts that are written next.
func (t eventTime) assignTimestamp(tx *journal.Tx) (timestamp, storedTime int64, err error) {
	if !t.isSet {
		timestamp = tx.NextTimestamp()
		return timestamp, timestamp, nil
	}
	if err := validate.NotInFuture(t.field, t.micros, tx.Now()); err != nil {
		return 0, 0, err
	}
	timestamp = tx.NextTimestamp()
	return timestamp, min(t.micros, timestamp), nil
}
