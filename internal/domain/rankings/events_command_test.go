package rankings

import (
	"encoding/hex"
	"testing"
)

// A changed digest would reject the retry of a request that an earlier release counted.
func TestDigestMatchesStoredFormat(t *testing.T) {
	const expected = "94c80f147b6c62b31fcf3899522dd749"
	actual := hex.EncodeToString(computeDigest([]Event{
		{Item: "a", Kind: "view", Group: "g", Count: -2, At: 3},
		{Item: "b", Kind: "order", Count: 1, At: NoTimestamp},
	}))
	if actual != expected {
		t.Fatalf("expected %s, got %s", expected, actual)
	}
}
