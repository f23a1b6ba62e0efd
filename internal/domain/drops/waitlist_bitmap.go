package drops

import "math/bits"

const positionsPerBlock = 4096

// waitlistBitmap is a drop's set of waiting positions. Each block has a count, so a rank query scans only one block.
type waitlistBitmap struct {
	blocks    []bitmapBlock
	wordCount int // allocated in all blocks
}

type bitmapBlock struct {
	count int64
	words *[positionsPerBlock / 64]uint64
}

func (w *waitlistBitmap) sizeBytes() int { return 16*cap(w.blocks) + 8*w.wordCount }

// add requires that position is not in the set.
func (w *waitlistBitmap) add(position int64) {
	for int64(len(w.blocks)) <= position/positionsPerBlock {
		w.blocks = append(w.blocks, bitmapBlock{})
	}
	block := &w.blocks[position/positionsPerBlock]
	if block.words == nil {
		block.words = new([positionsPerBlock / 64]uint64)
		w.wordCount += len(block.words)
	}
	block.words[position%positionsPerBlock/64] |= 1 << (position % 64)
	block.count++
}

// remove requires that position is in the set.
func (w *waitlistBitmap) remove(position int64) {
	block := &w.blocks[position/positionsPerBlock]
	block.words[position%positionsPerBlock/64] &^= 1 << (position % 64)
	block.count--
	if block.count == 0 {
		w.wordCount -= len(block.words)
		block.words = nil
	}
}

func (w *waitlistBitmap) countPositionsBefore(position int64) (count int64) {
	blockIndex := position / positionsPerBlock
	for _, block := range w.blocks[:min(blockIndex, int64(len(w.blocks)))] {
		count += block.count
	}
	if blockIndex >= int64(len(w.blocks)) || w.blocks[blockIndex].words == nil {
		return count
	}
	words, wordIndex := w.blocks[blockIndex].words, position%positionsPerBlock/64
	for _, word := range words[:wordIndex] {
		count += int64(bits.OnesCount64(word))
	}
	return count + int64(bits.OnesCount64(words[wordIndex]&(1<<(position%64)-1)))
}
