package feed

import (
	"cmp"
	"math"
	"slices"

	"github.com/throng/throng/internal/prefetch"
	"github.com/throng/throng/internal/storage/cache"
)

const postKeyBytes = 16

// postKey is the sort key of every list of posts.
type postKey struct{ createdAt, seq int64 }

// The key of every post is between these sentinels.
var (
	minPostKey = postKey{math.MinInt64, 0}
	maxPostKey = postKey{math.MaxInt64, 0}
)

// getMaxKeyAt returns a key that follows every post created at or before createdAt.
func getMaxKeyAt(createdAt int64) postKey { return postKey{createdAt, math.MaxInt64 - 1} }

func (k postKey) isBefore(other postKey) bool {
	return k.createdAt < other.createdAt || k.createdAt == other.createdAt && k.seq < other.seq
}

// predecessor and successor convert an inclusive bound to an exclusive one.
func (k postKey) predecessor() postKey { return postKey{k.createdAt, k.seq - 1} }
func (k postKey) successor() postKey   { return postKey{k.createdAt, k.seq + 1} }

func comparePostKeys(a, b postKey) int {
	return cmp.Or(cmp.Compare(a.createdAt, b.createdAt), cmp.Compare(a.seq, b.seq))
}

// postWindow is the newest part of a list of posts, in ascending order. It has every key from floor on, so it is the
// whole list if floor is minPostKey.
type postWindow struct {
	keys  []postKey
	floor postKey
}

// newPostWindow returns the window of keys, the newest limit keys of a list. If there are fewer, they are all of it.
func newPostWindow(keys []postKey, limit int) postWindow {
	if len(keys) < limit {
		return postWindow{keys, minPostKey}
	}
	return postWindow{keys, keys[0]}
}

// insertKey evicts the oldest third of a window that has maxKeyCount keys, so that floor seldom changes.
func (w *postWindow) insertKey(key postKey, maxKeyCount int) {
	if len(w.keys) >= maxKeyCount {
		w.keys = slices.Delete(w.keys, 0, maxKeyCount/3)
		w.floor = w.keys[0]
	}
	if !key.isBefore(w.floor) {
		w.keys = slices.Insert(w.keys, len(w.getKeysBefore(key)), key)
	}
}

func (w *postWindow) deleteKey(key postKey) {
	if i, ok := slices.BinarySearchFunc(w.keys, key, comparePostKeys); ok {
		w.keys = slices.Delete(w.keys, i, i+1)
	}
}

func (w *postWindow) getKeysBefore(key postKey) []postKey {
	if len(w.keys) == 0 || key == maxPostKey || w.keys[len(w.keys)-1].isBefore(key) {
		return w.keys
	}
	i, _ := slices.BinarySearchFunc(w.keys, key, comparePostKeys)
	return w.keys[:i]
}

func (w *postWindow) getKeysAfter(key postKey) []postKey {
	return w.keys[len(w.getKeysBefore(key.successor())):]
}

// sortedSet is a set with no memory overhead.
type sortedSet[T cmp.Ordered] []T

func (s sortedSet[T]) contains(member T) bool {
	if len(s) == 0 { // the common case for mutes and blocks
		return false
	}
	_, isFound := slices.BinarySearch(s, member)
	return isFound
}

func (s *sortedSet[T]) setMember(member T, isMember bool) {
	i, isFound := slices.BinarySearch(*s, member)
	if isMember && !isFound {
		*s = slices.Insert(*s, i, member)
	} else if isFound && !isMember {
		*s = slices.Delete(*s, i, i+1)
	}
}

// The memory of a subscriberIndex for each author, and for each subscription.
const subscriberListBytes, subscriptionBytes = 80, 6

// subscriberIndex maps an author to the inboxes or the streams on this node that receive the author's posts.
type subscriberIndex struct {
	byAuthor map[userNumber]sortedSet[uint32]
	budget   *cache.Budget
}

func newSubscriberIndex(budget *cache.Budget) subscriberIndex {
	return subscriberIndex{byAuthor: map[userNumber]sortedSet[uint32]{}, budget: budget}
}

func (x *subscriberIndex) setSubscribed(author userNumber, subscriber uint32, isSubscribed bool) {
	subscribers, authorCount := x.byAuthor[author], len(x.byAuthor)
	subscribers.setMember(subscriber, isSubscribed)
	switch {
	case len(subscribers) == 0:
		delete(x.byAuthor, author)
	case len(subscribers) < cap(subscribers)/4:
		x.byAuthor[author] = slices.Clone(subscribers)
	default:
		x.byAuthor[author] = subscribers
	}
	if len(x.byAuthor) != authorCount {
		x.budget.Reserve(subscriberListBytes * int64(len(x.byAuthor)-authorCount))
	}
}

func (x *subscriberIndex) clear() {
	x.budget.Reserve(-subscriberListBytes * int64(len(x.byAuthor)))
	clear(x.byAuthor)
}

func orZero[V any](pointer *V) (value V) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func lastOrZero[T any](values []T) (last T) {
	if len(values) > 0 {
		last = values[len(values)-1]
	}
	return last
}

// prefetchLast loads the last element of values into the CPU cache.
func prefetchLast[T any](values []T) {
	if len(values) > 0 {
		prefetch.Line(&values[len(values)-1])
	}
}
