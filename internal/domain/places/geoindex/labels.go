package geoindex

import "slices"

// LabelSets maps each value of Entry.Labels, a set ID, to its labels. Several indexes may share one.
type LabelSets struct {
	labels [][]uint32
	// signatures has a 64-bit Bloom filter for each set, which rejects most sets without reading their labels.
	signatures []uint64
}

// Define assigns labels to setID, which no entry of any index may be using.
func (s *LabelSets) Define(setID uint32, labels []uint32) {
	for len(s.labels) <= int(setID) {
		s.labels, s.signatures = append(s.labels, nil), append(s.signatures, 0)
	}
	s.labels[setID], s.signatures[setID] = labels, computeSignature(labels)
}

// GetLabels returns the labels of setID.
func (s *LabelSets) GetLabels(setID uint32) []uint32 { return s.labels[setID] }

func computeSignature(labels []uint32) (signature uint64) {
	for _, label := range labels {
		signature |= 1 << (label % 64)
	}
	return signature
}

func (s *LabelSets) containsAny(setID uint32, labels []uint32) bool {
	for _, label := range s.labels[setID] {
		if slices.Contains(labels, label) {
			return true
		}
	}
	return false
}

// postings is a node's inverted index, sorted by label. It is exact, unlike a signature, so a search for a rare label
// visits only subtrees that contain it, however many other labels exist.
type postings []posting

type posting struct {
	label     uint32
	childMask uint32 // bit i is set if the subtree of child i contains label
}

func (p postings) findLabel(label uint32) (index int, ok bool) {
	for end := min(len(p), int(label)); index < end; { // labels are distinct, so p[i].label ≥ i
		middle := (index + end) / 2
		if p[middle].label < label {
			index = middle + 1
		} else {
			end = middle
		}
	}
	return index, index < len(p) && p[index].label == label
}

func (p postings) findChildren(anyLabels []uint32) (childMask uint32) {
	for _, label := range anyLabels {
		if i, ok := p.findLabel(label); ok {
			childMask |= p[i].childMask
		}
	}
	return childMask
}

func (p *postings) addChild(label uint32, childIndex int) {
	i, ok := p.findLabel(label)
	if !ok {
		*p = slices.Insert(*p, i, posting{label: label})
	}
	(*p)[i].childMask |= 1 << childIndex
}

func (p *postings) removeChild(label uint32, childIndex int) {
	if i, ok := p.findLabel(label); ok {
		(*p)[i].childMask &^= 1 << childIndex
		if (*p)[i].childMask == 0 {
			*p = slices.Delete(*p, i, i+1)
		}
	}
}

// replaceChildren replaces removedCount children at index start with one child for each sorted list in addedLabels.
func (p *postings) replaceChildren(start, removedCount int, addedLabels [][]uint32) {
	result := (*p)[:0]
	for _, old := range *p {
		childMask := old.childMask&(1<<start-1) | old.childMask>>(start+removedCount)<<(start+len(addedLabels))
		if childMask != 0 {
			result = append(result, posting{old.label, childMask})
		}
	}
	for i, labels := range addedLabels {
		var missing postings
		for _, label := range labels {
			if existing, ok := result.findLabel(label); ok {
				result[existing].childMask |= 1 << (start + i)
			} else {
				missing = append(missing, posting{label, 1 << (start + i)})
			}
		}
		result = mergePostings(result, missing)
	}
	*p = result
}

// mergePostings merges b into a, backward, so that it needs no copy of a.
func mergePostings(a, b postings) postings {
	i, j := len(a)-1, len(b)-1
	a = append(a, b...)
	for j >= 0 {
		if i >= 0 && a[i].label > b[j].label {
			a[i+j+1] = a[i]
			i--
		} else {
			a[i+j+1] = b[j]
			j--
		}
	}
	return a
}
