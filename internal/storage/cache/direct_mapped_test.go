package cache

import "testing"

type keyedValue struct{ key int64 }

func getKey(value *keyedValue) int64 { return value.key }

// storeKeys stores the keys 0, stride, 2*stride and so on.
func storeKeys(c *DirectMapped[keyedValue], keyCount, stride int64) {
	for i := range keyCount {
		c.Store(i*stride, &keyedValue{i * stride})
	}
}

func countHits(c *DirectMapped[keyedValue], keyCount, stride int64) (hitCount int) {
	for i := range keyCount {
		value := c.Load(i * stride)
		if value != nil && value.key == i*stride {
			hitCount++
		}
	}
	return hitCount
}

func TestSlotCountIsRoundedUpToPowerOfTwo(t *testing.T) {
	for minSlotCount, expected := range map[int]int{-1: 1, 0: 1, 1: 1, 2: 2, 3: 4, 1024: 1024, 1025: 2048} {
		c := NewDirectMapped[keyedValue](minSlotCount)
		if c.SizeBytes() != 8*expected {
			t.Errorf("minSlotCount %d: expected %d slots, got %d", minSlotCount, expected, c.SizeBytes()/8)
		}
	}
}

func TestCollidingKeyReplacesValueAndDeleteEmptiesSlot(t *testing.T) {
	c := NewDenseDirectMapped[keyedValue](4)
	c.Store(3, &keyedValue{3})
	c.Store(-1, &keyedValue{-1})
	if c.Load(3).key != -1 {
		t.Fatalf("expected the value of the colliding key -1, got %d", c.Load(3).key)
	}
	c.Delete(-1)
	if c.Load(3) != nil {
		t.Fatalf("expected an empty slot after Delete, got %v", c.Load(3))
	}
}

func TestHashSpreadsKeysWithCommonStride(t *testing.T) {
	const keyCount = 1024
	for _, stride := range []int64{1, -1, 1000, 1 << 12, 1_000_000, 1 << 32} {
		c := NewDirectMapped[keyedValue](4 * keyCount)
		storeKeys(&c, keyCount, stride)
		hitCount := countHits(&c, keyCount, stride)
		if hitCount < keyCount/2 {
			t.Errorf("stride %d: expected at least %d hits, got %d", stride, keyCount/2, hitCount)
		}
	}
}

func TestGrowKeepsValuesAndClearRemovesThem(t *testing.T) {
	const keyCount = 64
	for name, c := range map[string]DirectMapped[keyedValue]{
		"dense":  NewDenseDirectMapped[keyedValue](keyCount),
		"hashed": NewDirectMapped[keyedValue](keyCount),
	} {
		storeKeys(&c, keyCount, 3)
		expected := countHits(&c, keyCount, 3)
		if name == "dense" && expected != keyCount {
			t.Errorf("dense: expected %d hits, got %d", keyCount, expected)
		}
		c.Grow(1000, getKey)
		c.Grow(1, getKey)
		actual := countHits(&c, keyCount, 3)
		if actual != expected || c.SizeBytes() != 8*1024 {
			t.Errorf("%s: expected %d hits in 1024 slots, got %d in %d", name, expected, actual, c.SizeBytes()/8)
		}
		c.Clear()
		actual = countHits(&c, keyCount, 3)
		if actual != 0 {
			t.Errorf("%s: expected 0 hits after Clear, got %d", name, actual)
		}
	}
}
