package drops

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestParseCodeIgnoresCaseHyphensAndAmbiguousLetters(t *testing.T) {
	codePattern := regexp.MustCompile(`^[0-9A-HJKMNP-TV-Z]{4}(-[0-9A-HJKMNP-TV-Z]{1,4}){3,4}$`)
	var bitsEverSet, bitsAlwaysSet int64 = 0, -1
	for i := range 2000 {
		secret, position := newSecret(), int64(1)<<(i%45)+int64(i)
		bitsEverSet, bitsAlwaysSet = bitsEverSet|secret, bitsAlwaysSet&secret
		code := formatCode(secret, position)
		retyped := strings.NewReplacer("-", "", "0", "o", "1", "l").Replace(strings.ToLower(code))
		parsedSecret, parsedPosition := parseCode(retyped)
		if parsedSecret != secret || parsedPosition != position || !codePattern.MatchString(code) {
			t.Fatalf("code %s: expected secret %d and position %d, got %d and %d", code, secret, position, parsedSecret, parsedPosition)
		}
	}
	if bitsEverSet != 1<<50-1 || bitsAlwaysSet != 0 {
		t.Errorf("expected 50 varying bits, got %b", bitsEverSet&^bitsAlwaysSet)
	}
}

func TestClaimantFilterHasNoFalseNegativesAndFewFalsePositives(t *testing.T) {
	const users = 100_000
	for maxBytes, maxFalsePositives := range map[int64]int{4 << 20: 0, 256 << 10: users / 100, 64: users} {
		filter, falsePositives := newClaimantFilter(maxBytes), 0
		for i := range users {
			filter.add(hashUser(fmt.Sprint("u", i)))
		}
		for i := range users {
			if !filter.mayContain(hashUser(fmt.Sprint("u", i))) {
				t.Fatalf("maxBytes %d: expected user %d to match, got a false negative", maxBytes, i)
			}
			if filter.mayContain(hashUser(fmt.Sprint("absent", i))) {
				falsePositives++
			}
		}
		if falsePositives > maxFalsePositives || int64(filter.sizeBytes()) > maxBytes {
			t.Errorf("expected at most %d bytes and %d false positives, got %d and %d",
				maxBytes, maxFalsePositives, filter.sizeBytes(), falsePositives)
		}
	}
}

func TestWaitlistBitmapMatchesLinearScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var waitlist waitlistBitmap
	present := map[int64]bool{}
	for range 5000 {
		// Positions near the boundaries of blocks 0-1 and 2-3.
		position := int64(1+2*random.IntN(2))*positionsPerBlock + random.Int64N(140) - 70
		if present[position] {
			waitlist.remove(position)
		} else {
			waitlist.add(position)
		}
		present[position] = !present[position]
		for _, queried := range []int64{position, random.Int64N(5 * positionsPerBlock)} {
			var expected int64
			for p, isPresent := range present {
				if isPresent && p < queried {
					expected++
				}
			}
			actual := waitlist.countPositionsBefore(queried)
			if actual != expected {
				t.Fatalf("positions before %d: expected %d, got %d", queried, expected, actual)
			}
		}
	}
}

func TestDecodeChangesRejectsTruncatedRow(t *testing.T) {
	// Held with a code, drop 1 "d", position 2, 3 microseconds after the row's key, no expiry, 4 ahead, reference "r".
	encoded := []byte{byte(stateHeld) | hasCodeFlag | hasDropFlag, 2, 2, 'd', 4, 6, 0, 8, 2, 'r'}
	expected := claimChange{
		key: claimKey{1, 2}, dropID: "d", ahead: 4, hasCode: true,
		claim: claimRow{State: stateHeld, UpdatedAt: 103, Reference: "r"},
	}
	changes, err := decodeChanges(100, encoded)
	if err != nil || len(changes) != 1 || changes[0] != expected {
		t.Fatalf("expected %+v, got %+v and error %v", expected, changes, err)
	}
	for length := 1; length < len(encoded); length++ {
		if _, err := decodeChanges(100, encoded[:length]); err == nil {
			t.Errorf("first %d bytes: expected an error, got none", length)
		}
	}
}
