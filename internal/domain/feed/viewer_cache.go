package feed

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng/throng/internal/prefetch"
	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

// maxCachedLikes covers the posts that a viewer is likely to read. An older like needs a lookup in feed_likes.
const maxCachedLikes = 64

// viewerState holds what determines the posts that a user sees, and their liked member.
type viewerState struct {
	number                   userNumber
	inbox                    inbox
	follows                  sortedSet[userNumber]
	likes                    sortedSet[int64] // the seq of every liked post from likesFloor on
	likesFloor               int64
	mutes, blocks, blockedBy sortedSet[userNumber]
}

// anonymousViewer is the state of a read without a viewer, or by a user who has no number. It is never modified.
var anonymousViewer = &viewerState{}

// The indexes of viewerState.relationSets.
const followsIndex, mutesIndex, blocksIndex, blockedByIndex = 0, 1, 2, 3

func (v *viewerState) relationSets() [4]*sortedSet[userNumber] {
	return [...]*sortedSet[userNumber]{&v.follows, &v.mutes, &v.blocks, &v.blockedBy}
}

// getViewer aborts the read function on a cache miss, as Cache.Get does.
func (f *Feed) getViewer(s *journal.Snapshot, id string) *viewerState {
	if id == "" {
		return anonymousViewer
	}
	name := f.names.Read(s, id)
	if name == nil {
		return anonymousViewer
	}
	return f.viewers.Get(s, name.Number)
}

func (f *Feed) declareViewerCache() {
	f.viewers = journal.NewCache(f.journal, journal.CacheSpec[userNumber, viewerState]{
		Name: "readers", Load: loadViewers,
		Weigh: func(_ userNumber, v *viewerState) int {
			relationCount := cap(v.follows) + cap(v.mutes) + cap(v.blocks) + cap(v.blockedBy)
			return 224 + 4*relationCount + 8*cap(v.likes) + v.inbox.sizeBytes()
		},
		OnEvict: func(_ userNumber, v *viewerState) { f.deactivateInbox(v) }})
	updateSet := func(index int, number, other userNumber, row *relation) {
		isMember := row != nil
		f.viewers.Update(number, func(v *viewerState) *viewerState {
			f.deactivateInbox(v)
			v.relationSets()[index].setMember(other, isMember)
			return v
		})
	}
	f.follows.OnApply(func(k relationKey, _, after *relation) { updateSet(followsIndex, k.Actor, k.Target, after) })
	f.mutes.OnApply(func(k relationKey, _, after *relation) { updateSet(mutesIndex, k.Actor, k.Target, after) })
	f.blocks.OnApply(func(k relationKey, _, after *relation) {
		updateSet(blocksIndex, k.Actor, k.Target, after)
		updateSet(blockedByIndex, k.Target, k.Actor, after)
	})
	f.likes.OnApply(func(k reactionKey, _, after *like) {
		f.viewers.Update(k.Actor, func(v *viewerState) *viewerState {
			if k.Post >= v.likesFloor {
				v.likes.setMember(k.Post, after != nil)
				v.trimLikes()
			}
			return v
		})
	})
}

func loadViewers(q database.Querier, numbers []userNumber) ([]*viewerState, error) {
	viewers, each := make([]*viewerState, len(numbers)), toUserColumn(numbers)
	for i, number := range numbers {
		viewers[i] = &viewerState{number: number}
	}
	scanRelation := func(r database.Row) {
		set := viewers[r.InputIndex()].relationSets()[r.Int(0)]
		*set = append(*set, userNumber(r.Int(1)))
	}
	scanLike := func(r database.Row) { viewers[r.InputIndex()].likes.setMember(r.Int(0), true) }
	err := q.Run(database.Statement{SQL: selectViewerRelations, Each: each, Scan: scanRelation},
		database.Statement{SQL: selectRecentLikes, Each: each, Args: []any{int64(maxCachedLikes)}, Scan: scanLike})
	for _, v := range viewers {
		for _, set := range v.relationSets() {
			*set = slices.Clone(*set) // frees the unused capacity
			slices.Sort(*set)
		}
		v.trimLikes()
	}
	return viewers, err
}

func (v *viewerState) trimLikes() {
	if len(v.likes) >= maxCachedLikes {
		v.likesFloor = v.likes[0] + 1
		v.likes = slices.Delete(v.likes, 0, 1)
	}
}

// prefetchSlices overlaps the CPU cache misses on the parts of v that a first page reads.
func (v *viewerState) prefetchSlices() {
	const defaultPageSize = 20
	prefetchLast(v.inbox.pulledAuthors)
	prefetchLast(v.mutes)
	prefetchLast(v.likes)
	prefetchLast(v.likes[:len(v.likes)/2])
	prefetch.Slice(v.inbox.keys[max(len(v.inbox.keys)-defaultPageSize, 0):])
}

const minInboxKeyCount = 48

// inbox caches the newest part of a timeline. From its floor on, it has every post of the pushed authors, and it may
// also have deleted posts and posts of pulledAuthors. A first page activates it, and any change to the viewer's
// relations deactivates it.
type inbox struct {
	postWindow
	pulledAuthors     sortedSet[userNumber]
	pushedAuthorCount int
	isActive          bool
}

func (x *inbox) sizeBytes() int {
	return postKeyBytes*cap(x.keys) + 4*cap(x.pulledAuthors) + subscriptionBytes*x.pushedAuthorCount
}

func (f *Feed) declareInboxFanout() {
	f.inboxSubscribers = newSubscriberIndex(f.store.Budget)
	f.journal.OnReset(f.inboxSubscribers.clear)
	f.fanoutSizes = f.store.Metrics.NewHistogram(prometheus.HistogramOpts{
		Name: "throng_fanout_inboxes", Help: "Inboxes on this node that each post was pushed to.",
		Buckets: prometheus.ExponentialBuckets(1, 10, 7)})
	f.onPostAddedOrDeleted(func(key postKey, p *post, isAdded bool) {
		if isAdded && p.Kind == kindPost {
			f.pushToInboxes(key, p.Author)
		}
	})
}

// pushToInboxes inserts key into the inboxes that subscribe to author. If shouldPush has become false for an inbox,
// for example because author has gained followers, that inbox pulls author from now on.
func (f *Feed) pushToInboxes(key postKey, author userNumber) {
	subscribers, row := f.inboxSubscribers.byAuthor[author], f.users.Peek(author)
	followerCount := int64(max(len(subscribers)-1, 0)) // a lower bound: every subscriber but author is a follower
	if !row.IsMiss() {
		followerCount = max(followerCount, orZero(row.Value()).Followers)
	}
	var unsubscribed []userNumber
	for _, number := range subscribers {
		lookup := f.viewers.Peek(number)
		if lookup.IsMiss() { // evicted, and OnEvict has not run yet
			continue
		}
		v := lookup.Value()
		if f.shouldPush(len(v.follows), followerCount) {
			v.inbox.insertKey(key, cap(v.inbox.keys))
		} else {
			v.inbox.pulledAuthors.setMember(author, true)
			unsubscribed = append(unsubscribed, number)
		}
	}
	f.fanoutSizes.Observe(float64(len(subscribers) - len(unsubscribed)))
	for _, number := range slices.Backward(unsubscribed) {
		f.inboxSubscribers.setSubscribed(author, number, false)
	}
}

// fillInbox activates or extends the inbox of v with newest, the first requestedCount items of its timeline.
func (f *Feed) fillInbox(s *journal.Snapshot, v *viewerState, newest []pageItem, requestedCount int) {
	var pushed, pulled []userNumber
	if !v.inbox.isActive {
		for author := range v.timelineAuthors() {
			row := f.users.Lookup(s, author)
			switch {
			case row.IsMiss():
			case f.shouldPush(len(v.follows), orZero(row.Value()).Followers):
				pushed = append(pushed, author)
			default:
				pulled = append(pulled, author)
			}
		}
	}
	if s.NeedsRetry() || !s.RequestExclusiveLock() {
		return
	}
	if !v.inbox.isActive {
		slices.Sort(pulled)
		v.inbox = inbox{postWindow{floor: minPostKey}, slices.Clone(pulled), len(pushed), true}
		for _, author := range pushed {
			f.inboxSubscribers.setSubscribed(author, v.number, true)
		}
	}
	if v.inbox.pushedAuthorCount > 0 {
		// insertKey evicts a third of a full window, and the remainder must still have requestedCount keys.
		keys := make([]postKey, len(newest), max(minInboxKeyCount, requestedCount*3/2+3))
		for i := range newest {
			keys[len(keys)-1-i] = newest[i].postKey
		}
		v.inbox.postWindow = newPostWindow(keys, requestedCount)
	}
	f.viewers.Update(v.number, func(v *viewerState) *viewerState { return v }) // recomputes its weight
}

func (f *Feed) deactivateInbox(v *viewerState) {
	if v.inbox.pushedAuthorCount > 0 {
		for author := range v.timelineAuthors() {
			f.inboxSubscribers.setSubscribed(author, v.number, false)
		}
	}
	v.inbox = inbox{}
}
