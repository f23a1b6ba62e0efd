package counterstore

import (
	"fmt"
	"slices"
	"testing"
)

// storedBlock is written by hand from the format in the comment of blockWriter.
const storedBlock = "\x0e" + // epoch 7
	"\x00\x0a" + "0001g\x01ab\x010" + "\x0c" + // count 3
	"\x07\x03" + "c\x011" + "\x05" + "\x00\x00\x00\x00\x00\x00\xf8\x3f" // count -2, decayed count 1.5

func TestBlockEncodingMatchesStoredFormat(t *testing.T) {
	var deltas Accumulator
	deltas.Add(1, "g", "ab", 0, Amount{Count: 1})
	deltas.Add(1, "g", "zero", 0, Amount{})
	deltas.Add(1, "g", "ac", 1, Amount{Count: -2, DecayedCount: 1.5})
	deltas.Add(1, "g", "ab", 0, Amount{Count: 2})
	actual := string(deltas.encodeBlock(7))
	if actual != storedBlock {
		t.Fatalf("expected %q, got %q", storedBlock, actual)
	}
}

func formatDeltas(block string) (deltas []string) {
	row := PendingRow{Block: []byte(block)}
	for c, delta := range row.Deltas() {
		deltas = append(deltas, fmt.Sprintf("%d %s %s %d %v", c.Day, c.Group, c.Item, c.Slot, delta))
	}
	return deltas
}

func TestDeltasDecodesStoredFormat(t *testing.T) {
	expected, actual := []string{"1 g ab 0 {3 0}", "1 g ac 1 {-2 1.5}"}, formatDeltas(storedBlock)
	if !slices.Equal(actual, expected) {
		t.Fatalf("expected %q, got %q", expected, actual)
	}
}

func TestTruncatedBlockPanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Fatal("expected a panic, got none")
		}
	}()
	formatDeltas(storedBlock[:len(storedBlock)-1])
}
