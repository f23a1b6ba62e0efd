package feed

import (
	"testing"
	"uuid"
)

func TestConsecutiveUUIDsShareHashPrefixes(t *testing.T) {
	const idCount = 10_000
	keys, prefixes := map[idHash]bool{}, map[int64]bool{}
	for range idCount {
		key := hashID(uuid.NewV7().String())
		keys[key], prefixes[key.High>>48] = true, true
	}
	if len(keys) != idCount || len(prefixes) > idCount/10 {
		t.Errorf("expected %d keys with at most %d prefixes, got %d with %d", idCount, idCount/10, len(keys), len(prefixes))
	}
}
