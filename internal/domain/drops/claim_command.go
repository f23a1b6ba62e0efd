package drops

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

// ClaimResult is the result of a claim. A release has the zero ClaimResult.
type ClaimResult struct {
	Claim     *wire.Claim
	IsCreated bool // the user had no live claim before
}

// Claim claims a unit for user, or returns the user's live claim. It is a batch of one whose slices stay on the stack.
func (d *Drops) Claim(ctx context.Context, id, user string) (ClaimResult, error) {
	results := make([]journal.Result[ClaimResult], 1)
	err := d.executeClaimBatch(ctx, []wire.ClaimItem{{Drop: id, User: user}}, []int{0}, results)
	return journal.GetSingleResult(results, err)
}

// WriteClaims executes claims and releases in order. An invalid item does not affect the others.
func (d *Drops) WriteClaims(ctx context.Context, items []wire.ClaimItem) ([]journal.Result[ClaimResult], error) {
	results := make([]journal.Result[ClaimResult], len(items))
	validIndexes := make([]int, 0, len(items))
	for i := range items {
		results[i].Err = validateClaimItem(&items[i])
		if results[i].Err == nil {
			validIndexes = append(validIndexes, i)
		}
	}
	return results, d.executeClaimBatch(ctx, items, validIndexes, results)
}

// Release ends user's held or waiting claim. If position is not 0, it releases only a claim at that position.
func (d *Drops) Release(ctx context.Context, id, user string, position int64) error {
	_, err := d.executeWithRetry(ctx, &releaseCommand{claimCommand{d, id, user}, position})
	return err
}

func validateClaimItem(item *wire.ClaimItem) error {
	if item.Position != nil && (!item.Delete || *item.Position < 1) {
		return problem.InvalidField("position", "is %d; it must be at least 1, and requires delete: true", *item.Position)
	}
	return cmp.Or(validate.ID("drop", item.Drop), validate.ID("user", item.User))
}

// executeClaimBatch sets results[i] for each i in indexes. A batch that writes nothing, such as claims on a sold-out
// drop, is resolved from a snapshot. Otherwise every item becomes a command, and the journal commits them together.
func (d *Drops) executeClaimBatch(
	ctx context.Context, items []wire.ClaimItem, indexes []int, results []journal.Result[ClaimResult],
) error {
	start := time.Now()
	isResolved, err := d.journal.TryResolveFromCache(ctx, func(snapshot *journal.Snapshot) bool {
		return d.resolveClaimBatch(snapshot, items, indexes, results)
	})
	if err != nil || isResolved {
		return err
	}
	commands := make([]journal.Command[ClaimResult], len(indexes))
	for n, i := range indexes {
		if items[i].Delete {
			commands[n] = &releaseCommand{claimCommand{d, items[i].Drop, items[i].User}, *cmp.Or(items[i].Position, new(int64))}
		} else {
			commands[n] = &claimCommand{d, items[i].Drop, items[i].User}
		}
	}
	committed, err := d.executeAllWithRetry(ctx, start, commands)
	for n, result := range committed {
		results[indexes[n]] = result
	}
	return err
}

type claimCommand struct {
	d            *Drops
	dropID, user string
}

func (c *claimCommand) PrefetchRows(tx *journal.Tx) {
	drop := c.d.drops.Prefetch(tx, c.dropID)
	if drop != nil {
		c.d.getStoredLatestClaim(tx, c.d.claimantFilters.Peek(drop.Serial), claimantKey{c.user, drop.Serial})
	}
}

func (c *claimCommand) Execute(tx *journal.Tx) (ClaimResult, error) {
	drop, err := c.d.openCurrentDrop(tx, c.dropID)
	if err != nil {
		return ClaimResult{}, err
	}
	entry := drop.getLatestClaim(c.user)
	state, isNew, err := decideClaim(&drop.dropRow, entry.Value, drop.now)
	if err != nil {
		return ClaimResult{}, err
	}
	if isNew {
		entry = drop.insertClaim(c.user, state, entry)
	}
	return ClaimResult{Claim: drop.toWireClaim(entry), IsCreated: isNew}, nil
}

type releaseCommand struct {
	claimCommand
	position int64 // 0 matches any position
}

func (c *releaseCommand) Execute(tx *journal.Tx) (ClaimResult, error) {
	drop, err := c.d.openCurrentDrop(tx, c.dropID)
	if errors.Is(err, errDropNotFound) {
		return ClaimResult{}, nil
	} else if err != nil {
		return ClaimResult{}, err
	}
	latest := drop.getLatestClaim(c.user)
	if latest.Value == nil || c.position != 0 && c.position != latest.Key.Position {
		return ClaimResult{}, nil
	}
	if latest.Value.State == stateRedeemed {
		return ClaimResult{}, errAlreadyRedeemed
	}
	drop.releaseClaim(latest)
	return ClaimResult{}, nil
}

// releaseClaim releases a waiting or held claim and promotes the next waiting one. hasOverdueClaims must be false.
// The promotion does not count toward maxDueWorkPerDrop, so that a large batch of releases commits in one transaction.
func (t *dropTransaction) releaseClaim(entry claimEntry) {
	if t.evaluateClaim(*entry.Value, t.now).State <= stateHeld {
		t.updateClaim(entry, *entry.Value, stateReleased)
		for t.hasPendingPromotions(t.now) {
			t.dequeueWaitingClaim(stateHeld, 1)
		}
	}
}
