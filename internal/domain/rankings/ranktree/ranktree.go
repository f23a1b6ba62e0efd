// Package ranktree is an order-statistic B+ tree of scored items. It does no I/O.
package ranktree

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/throng/throng/internal/domain/rankings/stringtable"
)

const maxFanout = 64

// Entry is an item, identified by its id in the tree's string table, with its score.
type Entry struct {
	Score float64
	Item  int32
}

// Tree orders entries by descending score and then by name. Rank queries and updates cost O(log n).
type Tree struct {
	names     *stringtable.Table
	root      *node
	nodeCount int
	// The ids below sortedIDCount are in the byte order of their names. Most scores in a large tree are tied, and
	// comparing ids instead of names avoids two CPU cache misses in each step of a search.
	sortedIDCount int32
}

// node is a leaf if children is nil. Otherwise entries[i] is the inclusive lower bound of children[i+1].
type node struct {
	entries  []Entry
	children []*node
	size     int // number of entries in the leaves of the subtree
}

// searchKey is a position in the order. With an empty name it precedes all entries that have its score.
type searchKey struct {
	score   float64
	name    []byte
	ordinal int32 // the item's id plus 1 if the id is below Tree.sortedIDCount, otherwise 0
}

// Build sorts entries in place and returns their tree. The existing ids in names must be in byte order.
func Build(names *stringtable.Table, entries []Entry) Tree {
	slices.SortFunc(entries, func(a, b Entry) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return int(a.Item - b.Item)
	})
	const initialFanout = maxFanout * 3 / 4
	var level []*node
	for leaf := range slices.Chunk(entries, initialFanout) {
		level = append(level, &node{entries: slices.Clone(leaf), size: len(leaf)})
	}
	if len(level) == 0 {
		level = append(level, &node{})
	}
	nodeCount := len(level)
	for len(level) > 1 {
		var parents []*node
		for children := range slices.Chunk(level, initialFanout) {
			parent := &node{children: slices.Clone(children), size: children[0].size}
			for _, child := range children[1:] {
				parent.entries, parent.size = child.appendRange(parent.entries, 0, 1), parent.size+child.size
			}
			parents = append(parents, parent)
		}
		level, nodeCount = parents, nodeCount+len(parents)
	}
	return Tree{names: names, root: level[0], nodeCount: nodeCount, sortedIDCount: int32(names.Len())}
}

// Len returns the number of entries.
func (t *Tree) Len() int { return t.root.size }

// SizeBytes estimates the memory of the nodes, excluding the string table.
func (t *Tree) SizeBytes() int {
	const nodeBytes, entryBytes = 64, 16
	return t.nodeCount * (nodeBytes + entryBytes*min(t.names.Len()*2, maxFanout))
}

// GetRank returns 1 plus the number of entries with a higher score.
func (t *Tree) GetRank(score float64) int { return t.countThroughKey(searchKey{score: score}) + 1 }

// FindIndexAfter returns the index of the first entry that follows (score, name), which need not be in the tree.
func (t *Tree) FindIndexAfter(score float64, name []byte) int {
	return t.countThroughKey(searchKey{score: score, name: name})
}

// FindIndex returns the index of an entry that is in the tree.
func (t *Tree) FindIndex(e Entry) int { return t.countThroughKey(t.toSearchKey(e)) - 1 }

func (t *Tree) toSearchKey(e Entry) searchKey {
	key := searchKey{score: e.Score, name: t.names.Get(e.Item)}
	if e.Item < t.sortedIDCount {
		key.ordinal = e.Item + 1
	}
	return key
}

// searchEntries returns how many of entries precede or equal key.
func (t *Tree) searchEntries(entries []Entry, key searchKey) int {
	return sort.Search(len(entries), func(i int) bool {
		e := entries[i]
		switch {
		case e.Score != key.score:
			return e.Score < key.score
		case key.ordinal > 0 && e.Item < t.sortedIDCount:
			return e.Item >= key.ordinal
		}
		return bytes.Compare(t.names.Get(e.Item), key.name) > 0
	})
}

// countThroughKey returns how many entries of the tree precede or equal key.
func (t *Tree) countThroughKey(key searchKey) (count int) {
	n := t.root
	for n.children != nil {
		i := t.searchEntries(n.entries, key)
		for _, child := range n.children[:i] {
			count += child.size
		}
		n = n.children[i]
	}
	return count + t.searchEntries(n.entries, key)
}

// AppendRange appends up to count entries to dst, starting at index.
func (t *Tree) AppendRange(dst []Entry, index, count int) []Entry {
	return t.root.appendRange(dst, index, count)
}

func (n *node) appendRange(dst []Entry, index, count int) []Entry {
	if n.children == nil {
		return append(dst, n.entries[min(index, n.size):min(index+count, n.size)]...)
	}
	end := len(dst) + count
	for _, child := range n.children {
		if index < child.size {
			dst = child.appendRange(dst, index, end-len(dst))
			if len(dst) == end {
				break
			}
		}
		index = max(index-child.size, 0)
	}
	return dst
}

// Insert adds an entry whose item is not in the tree.
func (t *Tree) Insert(e Entry) {
	t.insertIntoNode(t.root, e, t.toSearchKey(e))
	if len(t.root.entries) == maxFanout {
		t.root = &node{children: []*node{t.root}, size: t.root.size}
		t.nodeCount++
		t.splitChild(t.root, 0)
	}
}

func (t *Tree) insertIntoNode(n *node, e Entry, key searchKey) {
	n.size++
	i := t.searchEntries(n.entries, key)
	if n.children == nil {
		n.entries = slices.Insert(n.entries, i, e)
		return
	}
	t.insertIntoNode(n.children[i], e, key)
	if len(n.children[i].entries) == maxFanout {
		t.splitChild(n, i)
	}
}

func (t *Tree) splitChild(parent *node, i int) {
	const half = maxFanout / 2
	left, right := parent.children[i], &node{entries: make([]Entry, 0, maxFanout)}
	parent.entries = slices.Insert(parent.entries, i, left.entries[half])
	parent.children = slices.Insert(parent.children, i+1, right)
	if left.children == nil {
		right.entries, right.size = append(right.entries, left.entries[half:]...), left.size-half
	} else {
		right.entries = append(right.entries, left.entries[half+1:]...)
		right.children = slices.Clone(left.children[half+1:])
		left.children = slices.Delete(left.children, half+1, len(left.children))
	}
	for _, child := range right.children {
		right.size += child.size
	}
	left.entries, left.size = left.entries[:half], left.size-right.size
	t.nodeCount++
}

// Remove deletes an entry that is in the tree.
func (t *Tree) Remove(e Entry) {
	t.removeFromNode(t.root, t.toSearchKey(e))
	if len(t.root.children) == 1 {
		t.root = t.root.children[0]
		t.nodeCount--
	}
}

func (t *Tree) removeFromNode(n *node, key searchKey) {
	n.size--
	i := t.searchEntries(n.entries, key)
	if n.children == nil {
		n.entries = slices.Delete(n.entries, i-1, i)
		return
	}
	t.removeFromNode(n.children[i], key)
	// Scores mostly increase, so without merging, the nodes of low scores would stay nearly empty.
	if len(n.children[i].entries) < maxFanout/4 && len(n.children) > 1 {
		t.mergeChildren(n, max(i-1, 0))
	}
}

// mergeChildren merges the children i and i+1, and splits the result if it reaches maxFanout.
func (t *Tree) mergeChildren(parent *node, i int) {
	left, right := parent.children[i], parent.children[i+1]
	if left.children != nil {
		left.entries, left.children = append(left.entries, parent.entries[i]), append(left.children, right.children...)
	}
	left.entries, left.size = append(left.entries, right.entries...), left.size+right.size
	parent.entries, parent.children = slices.Delete(parent.entries, i, i+1), slices.Delete(parent.children, i+1, i+2)
	t.nodeCount--
	if len(left.entries) >= maxFanout {
		t.splitChild(parent, i)
	}
}
