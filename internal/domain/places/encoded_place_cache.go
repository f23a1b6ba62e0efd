package places

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/throng/throng/internal/domain/places/geoindex"
	"github.com/throng/throng/internal/storage/journal"
)

const (
	maxDirectMappedSlots = 1 << 24
	typicalEncodedBytes  = 400
	warmBatchSize        = 500
	// Without warmDelay, warmEncodedCache and its loads would alternate on one CPU and starve the network poller.
	warmDelay = 100 * time.Microsecond
)

func weighEncodedPlace(_ int64, encoded *encodedPlace) int {
	if encoded == nil {
		return 0
	}
	return encoded.sizeBytes()
}

func (x *searchIndex) growDirectMapped() {
	x.directMapped.Grow(min(x.primary.Len()+1, maxDirectMappedSlots), func(p *encodedPlace) int64 { return p.number })
}

func (p *Places) evictDirectMapped(number int64, evicted *encodedPlace) {
	index := p.indexCache.Peek(searchIndexKey{})
	if !index.IsMiss() && index.Value().directMapped.Load(number) == evicted {
		index.Value().directMapped.Delete(number)
	}
}

// getEncodedPlaces returns the encodedPlace of each hit, in buffer. If any is not in memory, it requests one load for
// all that are missing and aborts the read function, like journal.Cache.Get.
func (p *Places) getEncodedPlaces(
	snapshot *journal.Snapshot, index *searchIndex, hits []geoindex.Hit, buffer []*encodedPlace,
) []*encodedPlace {
	// The slots are loaded in a loop of their own, so that their CPU cache misses overlap.
	results := buffer[:0]
	for i := range hits {
		results = append(results, index.directMapped.Load(hits[i].Number))
	}
	directHitCount := len(hits)
	var miss *journal.Lookup[encodedPlace]
	for i, encoded := range results {
		if encoded != nil && encoded.number == hits[i].Number {
			continue
		}
		directHitCount--
		lookup := p.encodedCache.Lookup(snapshot, hits[i].Number)
		if lookup.IsMiss() {
			miss = new(lookup)
			continue
		}
		results[i] = lookup.Value()
		if results[i] != nil { // warmEncodedCache can request a place that was deleted since its query
			index.directMapped.Store(hits[i].Number, results[i])
		}
	}
	if directHitCount > 0 {
		p.encodedCache.RecordHits(snapshot, hits[rand.IntN(len(hits))].Number, directHitCount)
	}
	if miss != nil {
		miss.Value() // aborts the read function
	}
	return results
}

// warmEncodedCache loads every encodedPlace once after each load of the search index, if they fit in a quarter of the
// memory budget. Otherwise the first search in each area would wait for the database.
func (p *Places) warmEncodedCache(ctx context.Context) error {
	remainingBytes := p.store.Budget.Bytes() / 4
	var coldIndex *searchIndex
	err := p.journal.ReadLocalSnapshot(ctx, func(*journal.Snapshot) error {
		index := p.indexCache.Peek(searchIndexKey{})
		if !index.IsMiss() && !index.Value().hasStartedWarming.Swap(true) &&
			int64(index.Value().primary.Len())*typicalEncodedBytes < remainingBytes {
			coldIndex = index.Value()
		}
		return nil
	})
	for lastNumber := int64(0); err == nil && coldIndex != nil && remainingBytes > 0; {
		time.Sleep(warmDelay)
		hits, queryErr := p.listNumbers(ctx, lastNumber, warmBatchSize)
		if queryErr != nil || len(hits) == 0 {
			return queryErr
		}
		lastNumber = hits[len(hits)-1].Number
		err = p.journal.ReadLocalSnapshot(ctx, func(snapshot *journal.Snapshot) error {
			for _, encoded := range p.getEncodedPlaces(snapshot, coldIndex, hits, nil) {
				remainingBytes -= int64(weighEncodedPlace(0, encoded))
			}
			return nil
		})
	}
	return err
}
