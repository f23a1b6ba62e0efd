// Package geoindex finds the points on a sphere that are nearest to a center or inside a box, and applies filters
// during the search. Results are exact everywhere. It does no I/O and takes no locks: searches may run concurrently
// with each other, but not with Insert or Remove.
//
// The index is a B+ tree in Hilbert order. Each node stores the bounding rectangle and the labels of each child's
// subtree, so a search prunes the subtrees that are too distant or cannot match.
package geoindex

import (
	"slices"
	"unsafe"
)

const fanout = 32 // a child mask is a uint32

// Entry is a point with the attributes that a Filter tests.
type Entry struct {
	Point
	Labels uint32 // a set ID of LabelSets
	Tag    uint32 // opaque to the index; see Filter.Tags
	Number int64  // unique in the index
}

// Index is a set of entries. A Builder creates one.
type Index struct {
	labelSets *LabelSets
	root      *node
	count     int
	sizeBytes int
}

type node struct {
	count    int
	postings postings
	extents  [fanout]extent
	children [fanout]child
	// minKeys[i] is greater than every key of the children before i, and at most every key of child i.
	minKeys [fanout]sortKey
}

// child is an inner node or, if node is nil, a leaf.
type child struct {
	node *node
	leaf leaf
}

// subtree is a child that is not yet attached to a node.
type subtree struct {
	child
	minKey sortKey
}

// Len returns the number of entries.
func (x *Index) Len() int { return x.count }

// SizeBytes estimates the memory of the index.
func (x *Index) SizeBytes() int { return x.sizeBytes }

// Find returns the entry that has point and number.
func (x *Index) Find(point Point, number int64) (e Entry, ok bool) {
	key := sortKey{point.toHilbertIndex(), number}
	c := &child{node: x.root}
	for c.node != nil {
		c = &c.node.children[c.node.findChild(key)]
	}
	i := c.leaf.seekKey(key)
	if i == int(c.leaf.count) {
		return e, false
	}
	e = c.leaf.getEntry(i)
	return e, e.Point == point && e.Number == number
}

// Insert adds e, whose Number must not be in the index.
func (x *Index) Insert(e Entry) {
	if x.root.count == fanout {
		x.root = x.newNodeSubtree([]subtree{{child: child{node: x.root}}}).node
	}
	x.count++
	key, labels := e.toSortKey(), x.labelSets.GetLabels(e.Labels)
	for n := x.root; n != nil; {
		i := n.findChild(key)
		if n.children[i].count() == n.children[i].maxCount() {
			x.repartitionChildren(n, i, 1, 2) // split during the descent, so that a parent is never full
			i = n.findChild(key)
		}
		n.updateExtent(i, n.extents[i].union(e.toRect()))
		c := &n.children[i]
		x.sizeBytes -= n.sizeBytes() + c.leaf.sizeBytes()
		for _, label := range labels {
			n.postings.addChild(label, i)
		}
		if c.node == nil {
			c.leaf.insertEntry(c.leaf.seekKey(key), e)
		}
		x.sizeBytes += n.sizeBytes() + c.leaf.sizeBytes()
		n = c.node
	}
}

// Remove deletes e, which must be in the index.
func (x *Index) Remove(e Entry) {
	x.count--
	x.removeFromNode(x.root, e.toSortKey(), x.labelSets.GetLabels(e.Labels))
	for x.root.count == 1 && x.root.children[0].node != nil {
		x.sizeBytes -= x.root.sizeBytes()
		x.root = x.root.children[0].node
	}
}

func (x *Index) removeFromNode(n *node, key sortKey, labels []uint32) {
	i := n.findChild(key)
	c := &n.children[i]
	if c.node != nil {
		x.removeFromNode(c.node, key, labels)
	} else {
		x.sizeBytes -= c.leaf.sizeBytes()
		c.leaf.removeEntry(c.leaf.seekKey(key))
		x.sizeBytes += c.leaf.sizeBytes()
	}
	n.updateExtent(i, c.computeBounds())
	for _, label := range labels {
		if !x.hasLabel(c, label) {
			n.postings.removeChild(label, i)
		}
	}
	if n.count > 1 && c.count() < c.maxCount()*7/16 { // underflow: merge or rebalance with a sibling
		i = min(i, n.count-2)
		combinedCount := n.children[i].count() + n.children[i+1].count()
		x.repartitionChildren(n, i, 2, 1+combinedCount/c.maxCount())
	}
}

// repartitionChildren redistributes the contents of oldCount children at index start evenly over newCount children.
func (x *Index) repartitionChildren(n *node, start, oldCount, newCount int) {
	entries := make([]Entry, 0, 2*maxLeafEntries)
	var grandchildren []subtree
	for i := start; i < start+oldCount; i++ {
		c := &n.children[i]
		for j := range int(c.leaf.count) {
			entries = append(entries, c.leaf.getEntry(j))
		}
		x.sizeBytes -= c.leaf.sizeBytes()
		if c.node != nil {
			c.node.minKeys[0] = n.minKeys[i]
			for j := range c.node.count {
				grandchildren = append(grandchildren, subtree{c.node.children[j], c.node.minKeys[j]})
			}
			x.sizeBytes -= c.node.sizeBytes()
		}
	}
	replacements := make([]subtree, newCount)
	for i := range replacements {
		if grandchildren != nil {
			replacements[i] = x.newNodeSubtree(getPartition(grandchildren, i, newCount))
		} else {
			replacements[i] = x.newLeafSubtree(getPartition(entries, i, newCount))
		}
	}
	replacements[0].minKey = n.minKeys[start]
	x.replaceChildren(n, start, oldCount, replacements)
}

func getPartition[T any](items []T, index, partitionCount int) []T {
	return items[len(items)*index/partitionCount : len(items)*(index+1)/partitionCount]
}

func (x *Index) newLeafSubtree(entries []Entry) (s subtree) {
	s.leaf = allocateLeaf(len(entries), len(entries))
	for i, e := range entries {
		s.leaf.setEntry(i, e)
	}
	if len(entries) > 0 {
		s.minKey = entries[0].toSortKey()
	}
	x.sizeBytes += s.leaf.sizeBytes()
	return s
}

func (x *Index) newNodeSubtree(children []subtree) subtree {
	n := &node{}
	x.sizeBytes += n.sizeBytes()
	x.replaceChildren(n, 0, 0, children)
	return subtree{child{node: n}, children[0].minKey}
}

func (x *Index) replaceChildren(n *node, start, removedCount int, added []subtree) {
	from, to := start+removedCount, start+len(added)
	copy(n.extents[to:], n.extents[from:n.count])
	copy(n.children[to:], n.children[from:n.count])
	copy(n.minKeys[to:], n.minKeys[from:n.count])
	n.count += to - from
	clear(n.children[n.count:])
	addedLabels := make([][]uint32, len(added))
	for i, s := range added {
		n.extents[start+i], n.children[start+i], n.minKeys[start+i] = newExtent(s.computeBounds()), s.child, s.minKey
		addedLabels[i] = x.collectLabels(&s.child)
	}
	x.sizeBytes -= n.sizeBytes()
	n.postings.replaceChildren(start, removedCount, addedLabels)
	x.sizeBytes += n.sizeBytes()
}

// updateExtent avoids the trigonometry of newExtent in the common case that bounds is unchanged.
func (n *node) updateExtent(i int, bounds rect) {
	if bounds != n.extents[i].rect {
		n.extents[i] = newExtent(bounds)
	}
}

func (n *node) findChild(key sortKey) (i int) {
	for step := fanout / 2; step > 0; step /= 2 {
		if i+step < n.count && !key.less(n.minKeys[i+step]) {
			i += step
		}
	}
	return i
}

// sizeBytes excludes the children.
func (n *node) sizeBytes() int {
	return int(unsafe.Sizeof(*n)) + cap(n.postings)*int(unsafe.Sizeof(posting{}))
}

func (c *child) count() int {
	if c.node != nil {
		return c.node.count
	}
	return int(c.leaf.count)
}

func (c *child) maxCount() int {
	if c.node != nil {
		return fanout
	}
	return maxLeafEntries
}

func (c *child) computeBounds() rect {
	bounds := emptyRect
	for i := range int(c.leaf.count) {
		record := c.leaf.getRecord(i)
		bounds = bounds.union(Point{int32(record[latWord]), int32(record[lonWord])}.toRect())
	}
	if c.node != nil {
		for _, e := range c.node.extents[:c.node.count] {
			bounds = bounds.union(e.rect)
		}
	}
	return bounds
}

// collectLabels returns the distinct labels in the subtree of c, sorted.
func (x *Index) collectLabels(c *child) []uint32 {
	labels := make([]uint32, 0, maxLeafEntries)
	if c.node != nil {
		for _, p := range c.node.postings {
			labels = append(labels, p.label)
		}
		return labels
	}
	var seenMask uint64 // removes duplicates of labels below 64, the majority, before the sort
	for _, setID := range c.leaf.labelSetIDs() {
		for _, label := range x.labelSets.GetLabels(setID) {
			if seenMask&(1<<label) == 0 {
				seenMask, labels = seenMask|1<<label, append(labels, label)
			}
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

func (x *Index) hasLabel(c *child, label uint32) bool {
	if c.node != nil {
		_, ok := c.node.postings.findLabel(label)
		return ok
	}
	return slices.ContainsFunc(c.leaf.labelSetIDs(), func(setID uint32) bool {
		return slices.Contains(x.labelSets.GetLabels(setID), label)
	})
}
