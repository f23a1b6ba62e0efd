package journal

import "math/rand/v2"

const recentTagCount = 4096

// position identifies a state of the database by its last journal entry.
type position struct {
	seq int64
	// tag is random. It distinguishes entries with the same seq in two histories, before and after a restore or failover.
	tag       int64
	timestamp int64 // no result of Tx.NextTimestamp up to this entry is later
	// schemaVersion is the database's when the entry was read. A migration changes rows without writing an entry, so
	// the same entry under another version is another position, and a node that reaches it reloads its caches.
	schemaVersion int64
}

func (p position) newSuccessor(timestamp int64) position {
	p.seq, p.tag, p.timestamp = p.seq+1, rand.Int64(), timestamp
	return p
}

// history is the last applied entry, with a ring buffer of the most recent tags.
type history struct {
	position
	resetSeq int64 // the seq at which the caches were last cleared
	tags     [recentTagCount]int64
}

func (h *history) hasTag(seq int64) bool {
	return seq >= h.resetSeq && seq <= h.seq && h.seq-seq < recentTagCount
}

func (h *history) containsPosition(p position) bool {
	return h.hasTag(p.seq) && h.tags[p.seq%recentTagCount] == p.tag && p.schemaVersion == h.schemaVersion
}

func (j *Journal) getPosition() position {
	j.cacheMu.RLock()
	defer j.cacheMu.RUnlock()
	return j.applied.position
}

// applyEntry applies the entry at to, unless the node is no longer at from: the writer and the follower can both read
// the same entry. The caller holds cacheMu.
func (j *Journal) applyEntry(from, to position, changes []changeSet) {
	if j.applied.position != from {
		return
	}
	j.advanceTo(to)
	for _, set := range changes {
		set.applyChanges()
	}
}

// resetCaches clears all caches and continues from head. The caller holds cacheMu.
func (j *Journal) resetCaches(head position) {
	if head.schemaVersion > max(j.config.SchemaVersion, j.applied.schemaVersion) {
		j.config.Log.Error("another node has migrated the database; this node rejects writes until it is upgraded",
			"schema_version", head.schemaVersion, "supported_version", j.config.SchemaVersion)
	}
	for _, c := range j.caches {
		c.clear()
	}
	for _, fn := range j.onReset {
		fn()
	}
	j.applied.resetSeq = head.seq
	j.advanceTo(head)
}

// advanceTo wakes the waiters on j.changed. They cannot read until the caller releases cacheMu.
func (j *Journal) advanceTo(to position) {
	j.applied.position, j.applied.tags[to.seq%recentTagCount] = to, to.tag
	close(j.changed)
	j.changed = make(chan struct{})
}
