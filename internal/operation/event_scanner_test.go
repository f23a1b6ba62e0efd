package operation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var fastPathBodies = []string{
	`{"events":[{"item":"latte","kind":"order"},{"kind":"v","item":"라떼","count":-12,"group":"g 1"}]}`,
	"{ \"events\" : [\n\t{\"item\": \"..a\", \"kind\": \"view\", \"count\": 0, \"at\": \"2025-01-31T14:59:59.1234567+23:59\"} ]\r\n}\n",
	`{"events":[{"item":"a","kind":"b","at":"0001-01-01T00:00:00Z","count":9223372036854775807}]}`,
}

// expectScanMatchesDecode reports whether scanEvents accepted body.
func expectScanMatchesDecode(t *testing.T, body string) bool {
	scanned, ok := scanEvents(body)
	if decoded, err := decodeEvents([]byte(body)); ok && (err != nil || !slices.Equal(scanned, decoded)) {
		t.Fatalf("%q: expected %v (error %v), got %v", body, decoded, err, scanned)
	}
	return ok
}

func TestScanEventsMatchesDecodeEvents(t *testing.T) {
	fragments := append(strings.Split("{}[]\",:\\ -+.0124569eZzT\x00\x1f\x7f\n", ""),
		"", "\xff", "\u0085", "null", `\u0041`, `,"item":"x"`, strings.Repeat("x", 124))
	random := rand.New(rand.NewPCG(1, 1))
	for _, body := range fastPathBodies {
		if !expectScanMatchesDecode(t, body) {
			t.Errorf("expected scanEvents to accept %q", body)
		}
		for at := range len(body) {
			expectScanMatchesDecode(t, body[:at])
			for _, fragment := range fragments {
				expectScanMatchesDecode(t, body[:at]+fragment+body[at:])
				mutated := body[:at] + fragment + body[at+1:]
				expectScanMatchesDecode(t, mutated)
				again := random.IntN(len(mutated))
				expectScanMatchesDecode(t, mutated[:again]+fragments[random.IntN(len(fragments))]+mutated[again+1:])
			}
		}
	}
}

func BenchmarkEventsBody(b *testing.B) {
	var events []string
	for i := range 1000 {
		events = append(events, fmt.Sprintf(`{"item":"item-%d","kind":"view"}`, i))
	}
	body := `{"events":[` + strings.Join(events, ",") + `]}`
	b.Run("scan", func(b *testing.B) {
		for b.Loop() {
			scanEvents(body)
		}
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			_, _ = decodeEvents([]byte(body))
		}
	})
}
