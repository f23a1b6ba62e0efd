package places

import (
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/throng/throng/internal/domain/places/geoindex"
	"github.com/throng/throng/internal/storage/cache"
)

// searchIndexKey is the only key of Places.indexCache.
type searchIndexKey struct{}

// searchIndex holds every attribute that a search filters on. The labels of a geoindex.Entry are the IDs of the
// place's categories, and its Tag is the ID of its schedule.
type searchIndex struct {
	primary     *geoindex.Index // of all places
	byCategory  categoryIndexes
	subset      atomic.Pointer[subsetIndex] // for the most recent Filter.Among
	categoryIDs interner[string]            // by foldCategory
	labelSetIDs interner[labelSetKey]
	labelSets   geoindex.LabelSets
	labelBytes  int
	schedules   scheduleTable
	// directMapped fronts Places.encodedCache, 20 of whose lookups would cost more than the rest of a search.
	directMapped      cache.DirectMapped[encodedPlace]
	hasStartedWarming atomic.Bool
}

type labelSetKey struct {
	categories string
	hasHours   bool
}

func (k labelSetKey) sizeBytes() int { return 2 * (internerOverheadBytes + len(k.categories)) }

// hasHoursLabel lets a search for open places prune the subtrees in which no place has hours. No category has ID 0.
const hasHoursLabel = 0

func newSearchIndex(budgetBytes int64) *searchIndex {
	return &searchIndex{
		categoryIDs: newInterner[string](), labelSetIDs: newInterner[labelSetKey](), schedules: newScheduleTable(),
		byCategory: categoryIndexes{maxBytes: budgetBytes / 8}, directMapped: cache.NewDenseDirectMapped[encodedPlace](1),
	}
}

func weighSearchIndex(_ searchIndexKey, x *searchIndex) int {
	return x.primary.SizeBytes() + int(x.byCategory.sizeBytes.Load()) + x.labelBytes + x.schedules.sizeBytes +
		x.directMapped.SizeBytes()
}

func (p *Places) applyPlaceChange(id string, before, after *placeRow) {
	var encoded *encodedPlace
	if after != nil { // write-through, because a place is likely to be searched soon after its write
		encoded = newEncodedPlace(id, after)
		p.encodedCache.Set(after.Number, encoded)
	}
	if before != nil && (after == nil || after.Number != before.Number) {
		p.encodedCache.Invalidate(before.Number)
	}
	p.indexCache.Update(searchIndexKey{}, func(index *searchIndex) *searchIndex {
		index.replaceEntry(id, before, after)
		return index
	})
	// Not in Update, whose function can be deferred until after encoded is evicted.
	index := p.indexCache.Peek(searchIndexKey{})
	if !index.IsMiss() && encoded != nil {
		index.Value().growDirectMapped()
		index.Value().directMapped.Store(encoded.number, encoded)
	}
}

func (p *Places) applyCalendarChange(id string, _, after *calendarRow) {
	p.indexCache.Update(searchIndexKey{}, func(index *searchIndex) *searchIndex {
		index.schedules.setCalendar(id, after)
		return index
	})
}

func (x *searchIndex) replaceEntry(id string, before, after *placeRow) {
	var newEntry geoindex.Entry
	if after != nil {
		newEntry = x.acquireEntry(after)
	}
	if before != nil {
		oldEntry, _ := x.findEntry(before)
		defer x.releaseEntry(oldEntry)
		if oldEntry == newEntry {
			return
		}
		x.updateIndexes(id, oldEntry, (*geoindex.Index).Remove)
	}
	if after != nil {
		x.updateIndexes(id, newEntry, (*geoindex.Index).Insert)
	}
}

func (x *searchIndex) updateIndexes(id string, entry geoindex.Entry, update func(*geoindex.Index, geoindex.Entry)) {
	update(x.primary, entry)
	x.updateCategoryIndexes(entry, update)
	subset := x.subset.Load()
	if subset != nil && subset.ids.containsID(id) {
		update(subset.index, entry)
	}
}

// findEntry returns false if row is nil.
func (x *searchIndex) findEntry(row *placeRow) (entry geoindex.Entry, ok bool) {
	if row == nil {
		return entry, false
	}
	return x.primary.Find(row.point(), row.Number)
}

// acquireEntry returns the entry for row. It holds a reference to its label set and its schedule until releaseEntry.
func (x *searchIndex) acquireEntry(row *placeRow) geoindex.Entry {
	key := labelSetKey{row.Categories, row.Hours != ""}
	setID, isNew := x.labelSetIDs.acquireID(key)
	if isNew {
		var names []string
		var labels []uint32
		if key.hasHours {
			labels = append(labels, hasHoursLabel)
		}
		for category := range strings.Lines(row.Categories) {
			name := foldCategory(category)
			if !slices.Contains(names, name) { // a duplicate label would insert the entry into its category index twice
				label, _ := x.categoryIDs.acquireID(name)
				names, labels = append(names, name), append(labels, label)
			}
		}
		x.labelSets.Define(setID, labels)
		x.labelBytes += key.sizeBytes()
	}
	return geoindex.Entry{Point: row.point(), Number: row.Number, Labels: setID, Tag: x.schedules.acquireID(row)}
}

func (x *searchIndex) releaseEntry(entry geoindex.Entry) {
	x.schedules.releaseID(entry.Tag)
	key, wasLast := x.labelSetIDs.releaseID(entry.Labels)
	if !wasLast {
		return
	}
	for _, label := range x.labelSets.GetLabels(entry.Labels) {
		if label != hasHoursLabel {
			x.categoryIDs.releaseID(label)
		}
	}
	x.labelBytes -= key.sizeBytes()
}

// foldCategory trims and case-folds a name. Mapping to uppercase first unifies the two lowercase forms of sigma.
func foldCategory(name string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, strings.TrimSpace(name))
}
