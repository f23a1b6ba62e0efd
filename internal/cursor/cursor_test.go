package cursor

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
)

// Clients store cursors, so these literals, which release 0.1.0 produced, must stay valid.
var releasedCursors = []struct {
	cursor, kind, text string
	numbers            []int64
}{
	{"B25vZGUvNDLP3vh9", "places", "node/42", nil},
	{"AKGF8hQ", "drops_drops", "", nil},
	{"CMOp7ZWc6riAI_6Xcg", "rankings", "é한글", nil},
	{"AAKu54HS", "claims", "", []int64{1}},
	{"AICAguKI0qMGAQA9AcSq", "newer", "", []int64{1767225600000000, -1, 0}},
	{"BGl0ZW3___________8B_v__________AX6AAYrRSks", "top", "item", []int64{math.MinInt64, math.MaxInt64, 63, 64}},
	{"gAF4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eH" +
		"h4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eJvtJq0", "places", strings.Repeat("x", 128), nil},
}

func TestCursorsMatchReleasedFormat(t *testing.T) {
	for _, expected := range releasedCursors {
		actual := *Encode(expected.kind, expected.text, expected.numbers...)
		if actual != expected.cursor {
			t.Errorf("Encode: expected %s, got %s", expected.cursor, actual)
		}
		text, numbers, err := Parse(expected.cursor, expected.kind)
		if err != nil || text != expected.text || !slices.Equal(numbers, expected.numbers) {
			t.Errorf("Parse: expected %q and %v, got %q and %v with error %v",
				expected.text, expected.numbers, text, numbers, err)
		}
	}
}

func expectInvalid(t *testing.T, cursor, kind string) {
	t.Helper()
	if _, _, err := Parse(cursor, kind); !errors.Is(err, ErrInvalid) {
		t.Errorf("cursor %q of kind %s: expected ErrInvalid, got %v", cursor, kind, err)
	}
}

func TestParseRejectsTruncatedCursorAndOtherKind(t *testing.T) {
	for _, released := range releasedCursors {
		expectInvalid(t, released.cursor, "other")
		for length := range len(released.cursor) {
			expectInvalid(t, released.cursor[:length], released.kind)
		}
	}
}

func TestParseRejectsMalformedPayloadWithValidChecksum(t *testing.T) {
	for _, payload := range []string{"", "\x80", "\x05text", "\x00\x80", "\x00" + strings.Repeat("\xff", 11)} {
		data := binary.LittleEndian.AppendUint32([]byte(payload), computeChecksum("kind", []byte(payload)))
		expectInvalid(t, base64.RawURLEncoding.EncodeToString(data), "kind")
	}
}
