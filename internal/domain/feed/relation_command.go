package feed

import (
	"cmp"
	"context"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

// RelationKind is a kind of directed relation between two users.
type RelationKind string

// The kinds of relation.
const (
	Follow RelationKind = "follow"
	Mute   RelationKind = "mute"
	Block  RelationKind = "block"
)

func (f *Feed) getRelationTable(kind RelationKind) *journal.Table[relationKey, relation] {
	switch kind {
	case Follow:
		return f.follows
	case Mute:
		return f.mutes
	default:
		return f.blocks
	}
}

// ValidateRelation returns an error if item relates a user to themselves.
func ValidateRelation(kind RelationKind, item *wire.RelationItem) error {
	if item.User == item.Target {
		return problem.InvalidField("target", "is the user; nobody can %s themselves", kind)
	}
	return nil
}

// WriteRelations creates and deletes relations of one kind.
func (f *Feed) WriteRelations(ctx context.Context, kind RelationKind, items []wire.RelationItem) ([]journal.Result[EmptyResult], error) {
	return f.journal.ExecuteEach(ctx, items, func(item *wire.RelationItem) (journal.Command[EmptyResult], error) {
		since, timeErr := parseEventTime("at", item.At)
		err := cmp.Or(validate.ID("user", item.User), validate.ID("target", item.Target), timeErr, ValidateRelation(kind, item))
		return &relationCommand{f, kind, item, since}, err
	})
}

type relationCommand struct {
	feed *Feed
	kind RelationKind
	*wire.RelationItem
	since eventTime
}

func (c *relationCommand) PrefetchRows(tx *journal.Tx) {
	f := c.feed
	actor, target := f.findAccount(tx, c.User), f.findAccount(tx, c.Target)
	key := relationKey{actor.number, target.number}
	// This avoids the lookup for most rows of an import. actor.ID is empty until the user row is fetched.
	if actor.ID != "" && actor.Following == 0 {
		f.follows.MarkAbsent(tx, key)
	}
	f.hasRelation(tx, c.kind, key)
	switch c.kind {
	case Follow:
		_ = f.checkInteraction(tx, actor, target)
	case Block:
		f.hasRelation(tx, Follow, key)
		f.hasRelation(tx, Follow, relationKey{key.Target, key.Actor})
	}
}

func (c *relationCommand) Execute(tx *journal.Tx) (empty EmptyResult, _ error) {
	f := c.feed
	actor, target := f.findAccount(tx, c.User), f.findAccount(tx, c.Target)
	key := relationKey{actor.number, target.number}
	if c.Delete {
		f.deleteRelation(tx, c.kind, key)
		return empty, nil
	}
	_, since, err := c.since.assignTimestamp(tx)
	if err != nil || f.hasRelation(tx, c.kind, key) {
		return empty, err
	}
	if c.kind == Follow {
		err = f.checkInteraction(tx, actor, target)
	}
	if err := cmp.Or(err, checkRelationLimit(c.kind, actor)); err != nil {
		return empty, err
	}
	if err := cmp.Or(f.assignUserNumber(tx, &actor), f.assignUserNumber(tx, &target)); err != nil {
		return empty, err
	}
	key = relationKey{actor.number, target.number}
	f.getRelationTable(c.kind).Insert(tx, key, &relation{since})
	f.updateRelationCounters(tx, c.kind, key, +1)
	if c.kind == Block {
		f.deleteRelation(tx, Follow, key)
		f.deleteRelation(tx, Follow, relationKey{key.Target, key.Actor})
	}
	return empty, nil
}

func checkRelationLimit(kind RelationKind, actor account) error {
	const format = "user %[1]ss %[2]d accounts, which is the maximum; un%[1]s one first"
	switch {
	case kind == Follow && actor.Following >= maxFollows:
		return problem.Conflict("too_many_follows", format, kind, maxFollows)
	case kind == Mute && actor.Mutes >= maxMutes:
		return problem.Conflict("too_many_mutes", format, kind, maxMutes)
	case kind == Block && actor.Blocks >= maxBlocks:
		return problem.Conflict("too_many_blocks", format, kind, maxBlocks)
	}
	return nil
}

func (f *Feed) hasRelation(tx *journal.Tx, kind RelationKind, key relationKey) bool {
	if key.Actor == 0 || key.Target == 0 {
		return false
	}
	table := f.getRelationTable(kind)
	if isNewInBatch(tx, max(key.Actor, key.Target)) {
		table.MarkAbsent(tx, key)
	}
	return table.Get(tx, key) != nil
}

func (f *Feed) deleteRelation(tx *journal.Tx, kind RelationKind, key relationKey) {
	if f.hasRelation(tx, kind, key) {
		f.getRelationTable(kind).Put(tx, key, nil)
		f.updateRelationCounters(tx, kind, key, -1)
	}
}

func (f *Feed) updateRelationCounters(tx *journal.Tx, kind RelationKind, key relationKey, delta int64) {
	switch kind {
	case Follow:
		f.updateUser(tx, key.Actor, func(u *user) { u.Following += delta })
		f.updateUser(tx, key.Target, func(u *user) { u.Followers += delta })
	case Block:
		f.updateUser(tx, key.Actor, func(u *user) { u.Blocks += delta })
	case Mute:
		f.updateUser(tx, key.Actor, func(u *user) { u.Mutes += delta })
	}
}
