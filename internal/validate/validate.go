// Package validate checks and converts the values that every domain accepts: ids, text, data and times.
package validate

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container image may have no time zone database
	"unicode"
	"unicode/utf8"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/wire"
)

const (
	maxIDBytes   = 128
	maxDataBytes = 16 << 10

	// maxClockSkew is how far a client's time may be ahead of the server's.
	maxClockSkew = 5 * time.Minute
)

// ID rejects a string that is not a valid id.
func ID(field, id string) error {
	switch {
	case id == "":
		return problem.InvalidField(field, "is missing or empty; provide an id of 1 to %d bytes", maxIDBytes)
	case len(id) > maxIDBytes:
		return problem.InvalidField(field, "is %d bytes long; the maximum for an id is %d", len(id), maxIDBytes)
	case id == "." || id == "..":
		return problem.InvalidField(field, "is %q, which is not usable as a URL path segment; choose another id", id)
	case !utf8.ValidString(id):
		return problem.InvalidField(field, "is not UTF-8; percent-encode the UTF-8 bytes of the id")
	case strings.ContainsFunc(id, unicode.IsControl):
		return problem.InvalidField(field, "is %q; remove the control character", id)
	}
	return nil
}

// OptionalID is ID for a field that may be omitted.
func OptionalID(field string, id *string) error {
	if id == nil {
		return nil
	}
	return ID(field, *id)
}

// Text rejects text that has more than maxCharacters code points or contains NUL.
func Text(field, text string, maxCharacters int) error {
	characterCount := utf8.RuneCountInString(text)
	if characterCount > maxCharacters {
		return problem.InvalidField(field, "has %d characters; the maximum is %d", characterCount, maxCharacters)
	}
	if strings.IndexByte(text, 0) >= 0 {
		return problem.InvalidField(field, "contains a NUL character; remove it, or put the value in data")
	}
	return nil
}

// CompactData returns the text to store for a data field: its compact form, or "" if it is absent or null.
func CompactData(field string, data wire.Data) (string, error) {
	if len(data) == 0 || data.Kind() == 'n' {
		return "", nil
	}
	compact := wire.Data(bytes.Clone(data))
	if data.Kind() != '{' || compact.Compact() != nil {
		return "", problem.InvalidField(field, `must be a JSON object, such as {"key": "value"}`)
	}
	if len(compact) > maxDataBytes {
		return "", problem.InvalidField(field, "is %d bytes; the maximum is %d", len(compact), maxDataBytes)
	}
	return string(compact), nil
}

// ToWireData converts a result of CompactData to a response field.
func ToWireData(text string) wire.Data {
	if text == "" {
		return nil
	}
	return wire.Data(text)
}

// ToMicros converts t to Unix microseconds. It rejects a time that has no RFC 3339 form in UTC.
func ToMicros(field string, t time.Time) (int64, error) {
	year := t.UTC().Year()
	if year < 1 || year > 9999 {
		return 0, problem.InvalidField(field, "is in the year %d; use a time from the year 1 to 9999", year)
	}
	return t.UnixMicro(), nil
}

// FromMicros converts Unix microseconds to a time in UTC.
func FromMicros(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// NotInFuture rejects a time more than maxClockSkew (5 minutes) after now. Both are Unix microseconds.
func NotInFuture(field string, micros, now int64) error {
	if micros > now+maxClockSkew.Microseconds() {
		return problem.InvalidField(field, "is %s, more than 5 minutes in the future; check the clock and the time zone",
			FromMicros(micros).Format(time.RFC3339))
	}
	return nil
}

// ParseNumber parses a finite decimal number. strconv.ParseFloat alone also accepts NaN, Inf and hexadecimal.
func ParseNumber(text string) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && !strings.ContainsAny(text, "nNxX_")
}

// zoneNamePattern excludes the other files in a machine's zoneinfo directory, which differ between nodes.
var zoneNamePattern = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}$`)

// LoadTimeZone loads an IANA time zone. It rejects names that another node might resolve differently or not at all.
func LoadTimeZone(field, name string) (*time.Location, error) {
	if name != "Local" && zoneNamePattern.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, problem.InvalidField(field, "is %.60q; use an IANA name such as Europe/Berlin, or omit it", name)
}
