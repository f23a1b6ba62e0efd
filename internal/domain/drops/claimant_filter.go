package drops

import (
	"hash/maphash"
	"math/bits"
)

var userHashSeed = maphash.MakeSeed()

// hashUser never returns 0, which marks an empty slot.
func hashUser(user string) uint64 { return maphash.String(userHashSeed, user) | 1 }

// claimantFilter is a drop's set of claimants, with no false negatives. It is an open-addressing table of hashes
// until that would exceed maxBytes, then a Bloom filter of the same size. A false positive costs one lookup.
type claimantFilter struct {
	words     []uint64 // the length is a power of two
	hashCount int
	maxBytes  int64
	isBloom   bool
}

func newClaimantFilter(maxBytes int64) *claimantFilter {
	return &claimantFilter{words: make([]uint64, 8), maxBytes: maxBytes}
}

func (f *claimantFilter) sizeBytes() int { return 8 * len(f.words) }

// getWordIndex uses the high bits of hash, so that grow writes the new table sequentially.
func (f *claimantFilter) getWordIndex(hash uint64) int {
	index, _ := bits.Mul64(hash, uint64(len(f.words)))
	return int(index)
}

// findSlot returns the slot that holds hash, or the empty slot where it belongs.
func (f *claimantFilter) findSlot(hash uint64) *uint64 {
	i := f.getWordIndex(hash)
	for f.words[i] != 0 && f.words[i] != hash {
		i = (i + 1) & (len(f.words) - 1)
	}
	return &f.words[i]
}

// getBloomMask sets four bits of a single word, so that a lookup costs one CPU cache miss.
func getBloomMask(hash uint64) uint64 {
	return 1<<(hash>>1&63) | 1<<(hash>>7&63) | 1<<(hash>>13&63) | 1<<(hash>>19&63)
}

func (f *claimantFilter) mayContain(hash uint64) bool {
	if f.isBloom {
		return getBloomMask(hash)&^f.words[f.getWordIndex(hash)] == 0
	}
	return *f.findSlot(hash) != 0
}

func (f *claimantFilter) add(hash uint64) {
	if f.isBloom {
		f.words[f.getWordIndex(hash)] |= getBloomMask(hash)
		return
	}
	slot := f.findSlot(hash)
	if *slot == 0 {
		*slot = hash
		f.hashCount++
	}
	if f.hashCount > len(f.words)/4*3 {
		f.grow()
	}
}

func (f *claimantFilter) grow() {
	hashes, wordCount := f.words, 2*len(f.words)
	if 8*int64(wordCount) > f.maxBytes {
		f.isBloom, wordCount = true, len(hashes)
	}
	f.words, f.hashCount = make([]uint64, wordCount), 0
	for _, hash := range hashes {
		if hash != 0 {
			f.add(hash)
		}
	}
}
