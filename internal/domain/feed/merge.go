package feed

import "github.com/throng/throng/internal/storage/journal"

// inboxAuthor is the mergeSource.author of the inbox, which represents all pushed authors.
const inboxAuthor userNumber = 0

// postMerger is a k-way merge of outboxes and the viewer's inbox. It loads an outbox only when that could have the
// next post, so the cost of a page depends on its posts and not on the number of follows.
type postMerger struct {
	feed        *Feed
	snapshot    *journal.Snapshot
	viewer      *viewerState
	isAscending bool
	sources     []mergeSource // a binary heap by head
	lastKey     postKey
	// isInboxMiss is set if the inbox was inactive or too short, so that the outboxes of pushed authors were read.
	isInboxMiss bool
}

// mergeSource is the unmerged part of one list: keys, in ascending order, and possibly more posts beyond bound.
type mergeSource struct {
	head   postKey // the next of keys, or bound if keys is empty
	keys   []postKey
	bound  postKey // minPostKey or maxPostKey if the list ends with keys
	author userNumber
}

func (m *postMerger) resetMerge(isAscending bool) {
	clear(m.sources)
	m.isAscending, m.sources, m.lastKey, m.isInboxMiss = isAscending, m.sources[:0], minPostKey, false
}

// addTimelineSources adds the sources of the viewer's timeline. from is an exclusive bound, here and below.
func (m *postMerger) addTimelineSources(from postKey) {
	inbox := &m.viewer.inbox
	for _, author := range inbox.pulledAuthors {
		m.addAuthor(author, from)
	}
	if !inbox.isActive || !m.addWindow(inboxAuthor, &inbox.postWindow, from) {
		m.addPushedAuthors(from)
	}
}

func (m *postMerger) addPushedAuthors(from postKey) {
	m.isInboxMiss = true
	for author := range m.viewer.timelineAuthors() {
		if !m.viewer.inbox.pulledAuthors.contains(author) {
			m.addAuthor(author, from)
		}
	}
}

// addAuthor defers the load of an uncached outbox if user.NewestPostAt can serve as the bound of its source.
func (m *postMerger) addAuthor(author userNumber, from postKey) {
	outbox := m.feed.outboxes.Find(m.snapshot, author)
	if !outbox.IsMiss() {
		m.addOutboxRange(author, outbox.Value(), from)
		return
	}
	row := m.feed.users.Lookup(m.snapshot, author)
	if row.IsMiss() || row.Value() == nil || row.Value().Posts == 0 {
		return
	}
	newest := getMaxKeyAt(row.Value().NewestPostAt)
	if from.isBefore(newest) {
		m.addOutbox(author, from)
	} else if !m.isAscending {
		m.pushSource(author, nil, newest)
	}
}

func (m *postMerger) addOutbox(author userNumber, from postKey) (isLoaded bool) {
	outbox := m.feed.outboxes.Lookup(m.snapshot, author)
	return !outbox.IsMiss() && m.addOutboxRange(author, outbox.Value(), from)
}

// addWindow adds the keys of w that follow from in the merge's direction, unless w does not extend to from.
func (m *postMerger) addWindow(author userNumber, w *postWindow, from postKey) (isAdded bool) {
	switch {
	case m.isAscending && !from.isBefore(w.floor.predecessor()):
		m.pushSource(author, w.getKeysAfter(from), maxPostKey)
	case !m.isAscending && (w.floor == minPostKey || w.floor.isBefore(from)):
		m.pushSource(author, w.getKeysBefore(from), w.floor)
	default:
		return false
	}
	return true
}

// addOutboxRange adds a source of the author's posts that directly follow from in the merge's direction. It returns
// false after requesting a load.
func (m *postMerger) addOutboxRange(author userNumber, outbox *postWindow, from postKey) (isLoaded bool) {
	if m.addWindow(author, outbox, from) {
		return true
	}
	row := m.feed.users.Lookup(m.snapshot, author)
	if row.IsMiss() {
		return false
	}
	key := outboxSegmentKey{author: author, isAscending: m.isAscending, keyCount: minSegmentKeyCount,
		revision: orZero(row.Value()).OutboxRevision, lower: minPostKey, upper: outbox.floor}
	if m.isAscending {
		key.lower = from
	} else if m.addCachedSegment(&key, from) {
		return true
	}
	segment := m.feed.outboxSegments.Lookup(m.snapshot, key)
	if segment.IsMiss() {
		return false
	}
	keys := *segment.Value()
	switch {
	case !m.isAscending:
		m.pushSource(author, keys, newPostWindow(keys, int(key.keyCount)).floor)
	case len(keys) == int(key.keyCount):
		m.pushSource(author, keys, lastOrZero(keys))
	default:
		m.pushSource(author, keys, outbox.floor.predecessor())
	}
	return true
}

// addCachedSegment searches the chain of descending segments that starts at key. Each ends at the floor of the previous
// one, so viewers with different cursors share them. If none extends to from, it sets key to the segment to load.
func (m *postMerger) addCachedSegment(key *outboxSegmentKey, from postKey) (isAdded bool) {
	for range maxSegmentHops {
		segment := m.feed.outboxSegments.Find(m.snapshot, *key)
		if segment.IsMiss() {
			break
		}
		window := newPostWindow(*segment.Value(), int(key.keyCount))
		if m.addWindow(key.author, &window, from) {
			return true
		}
		key.upper, key.keyCount = window.floor, min(2*key.keyCount, maxSegmentKeyCount)
	}
	if key.upper != from { // the segment would not extend the chain, so load the minimum
		key.upper, key.keyCount = from, minSegmentKeyCount
	}
	return false
}

// appendNextKeys appends up to count keys. An outbox that must be loaded counts as one key, so that a page requests
// no more outboxes than it has posts.
func (m *postMerger) appendNextKeys(keys []postKey, count int) []postKey {
	for count > 0 && len(m.sources) > 0 {
		top := &m.sources[0]
		if len(top.keys) == 0 {
			author, bound := top.author, top.bound
			m.popSource()
			if author == inboxAuthor {
				m.addPushedAuthors(bound)
			} else if !m.addOutbox(author, bound) {
				count--
			}
			continue
		}
		if top.head != m.lastKey { // the inbox can duplicate a post of a pulled author
			m.lastKey, keys = top.head, append(keys, top.head)
			count--
		}
		if m.isAscending {
			top.keys = top.keys[1:]
		} else {
			top.keys = top.keys[:len(top.keys)-1]
		}
		if m.updateHead(top) {
			m.siftDown()
		} else {
			m.popSource()
		}
	}
	return keys
}

func (m *postMerger) updateHead(s *mergeSource) (hasMore bool) {
	switch {
	case len(s.keys) == 0:
		s.head = s.bound
		return s.bound != minPostKey && s.bound != maxPostKey
	case m.isAscending:
		s.head = s.keys[0]
	default:
		s.head = s.keys[len(s.keys)-1]
	}
	return true
}

// precedes orders the heap. container/heap is not used, because its interface calls would be most of a page's cost.
func (m *postMerger) precedes(a, b *mergeSource) bool {
	return a.head.isBefore(b.head) == m.isAscending
}

func (m *postMerger) pushSource(author userNumber, keys []postKey, bound postKey) {
	s := mergeSource{keys: keys, bound: bound, author: author}
	if !m.updateHead(&s) {
		return
	}
	i := len(m.sources)
	m.sources = append(m.sources, s)
	for ; i > 0 && m.precedes(&s, &m.sources[(i-1)/2]); i = (i - 1) / 2 {
		m.sources[i] = m.sources[(i-1)/2]
	}
	m.sources[i] = s
}

func (m *postMerger) popSource() {
	last := len(m.sources) - 1
	m.sources[0], m.sources[last] = m.sources[last], mergeSource{}
	m.sources = m.sources[:last]
	m.siftDown()
}

func (m *postMerger) siftDown() {
	heap := m.sources
	for i, child := 0, 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && m.precedes(&heap[child+1], &heap[child]) {
			child++
		}
		if !m.precedes(&heap[child], &heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}
