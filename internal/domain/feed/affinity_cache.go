package feed

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/throng/throng/internal/storage/database"
	"github.com/throng/throng/internal/storage/journal"
)

const affinityWindowMicros = 30 * dayMicros

// interaction is a like, a comment or a repost of one of author's posts.
type interaction struct {
	author    userNumber
	createdAt int64
}

// affinity is a user's recent interactions, sorted by author and then by createdAt.
type affinity []interaction

// countInteractions counts those with author in the affinityWindowMicros before now.
func (a affinity) countInteractions(author userNumber, now int64) int {
	start := a.searchIndex(author, now-affinityWindowMicros)
	if start == len(a) || a[start].author != author {
		return 0
	}
	return a[start:].searchIndex(author, math.MaxInt64)
}

// searchIndex uses sort.Search, which the compiler inlines with its comparison, unlike slices.BinarySearchFunc.
func (a affinity) searchIndex(author userNumber, createdAt int64) int {
	return sort.Search(len(a), func(i int) bool { return a[i].author > author || a[i].author == author && a[i].createdAt >= createdAt })
}

func (f *Feed) declareAffinityCache() {
	f.affinities = journal.NewCache(f.journal, journal.CacheSpec[userNumber, affinity]{
		Name: "affinities", Load: f.loadAffinities,
		Weigh: func(_ userNumber, a *affinity) int { return 24 + 16*cap(*a) }})
	f.likes.OnApply(func(k reactionKey, before, after *like) {
		if before != nil {
			f.updateAffinity(k.Actor, interaction{before.Author, before.Since}, false)
		}
		if after != nil {
			f.updateAffinity(k.Actor, interaction{after.Author, after.Since}, true)
		}
	})
	f.onPostAddedOrDeleted(func(_ postKey, p *post, isAdded bool) {
		if p.Target != 0 {
			f.updateAffinity(p.Author, interaction{p.TargetAuthor, p.CreatedAt}, isAdded)
		}
	})
}

func (f *Feed) updateAffinity(actor userNumber, changed interaction, isAdded bool) {
	f.affinities.Update(actor, func(a *affinity) *affinity {
		if isAdded && len(*a) == cap(*a) {
			cutoff := f.store.Clock.NowMicros() - affinityWindowMicros
			*a = slices.DeleteFunc(*a, func(x interaction) bool { return x.createdAt < cutoff })
		}
		i := a.searchIndex(changed.author, changed.createdAt)
		if isAdded {
			*a = slices.Insert(*a, i, changed)
		} else if i < len(*a) && (*a)[i] == changed {
			*a = slices.Delete(*a, i, i+1)
		}
		return a
	})
}

func (f *Feed) loadAffinities(q database.Querier, users []userNumber) ([]*affinity, error) {
	affinities := make([]*affinity, len(users))
	for i := range affinities {
		affinities[i] = new(affinity)
	}
	each, args := toUserColumn(users), []any{f.store.Clock.NowMicros() - affinityWindowMicros}
	err := q.Run(database.Statement{SQL: selectInteractions, Each: each, Args: args, Scan: func(r database.Row) {
		a := affinities[r.InputIndex()]
		*a = append(*a, interaction{userNumber(r.Int(0)), r.Int(1)})
	}})
	for _, a := range affinities {
		slices.SortFunc(*a, func(x, y interaction) int {
			return cmp.Or(cmp.Compare(x.author, y.author), cmp.Compare(x.createdAt, y.createdAt))
		})
	}
	return affinities, err
}
