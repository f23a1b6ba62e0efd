package feed

import (
	"cmp"
	"context"
	"math"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/journal"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

const userCounterName = "users"

// account is a user as a command reads it. Its number is 0 if the user has no row yet.
type account struct {
	number userNumber
	user
}

func (f *Feed) findAccount(tx *journal.Tx, id string) account {
	name := f.names.Get(tx, id)
	if name == nil {
		return account{user: user{ID: id}}
	}
	return f.getAccount(tx, name.Number)
}

func (f *Feed) getAccount(tx *journal.Tx, number userNumber) account {
	return account{number, orZero(f.users.Get(tx, number))}
}

type batchNewUsers struct{ firstNumber userNumber }

// isNewInBatch reports whether this batch assigned number, so that no committed row can refer to it.
func isNewInBatch(tx *journal.Tx, number userNumber) bool {
	firstNumber := tx.GetBatchState[batchNewUsers]().firstNumber
	return firstNumber != 0 && number >= firstNumber
}

// assignUserNumber creates the user's rows, unless they exist.
func (f *Feed) assignUserNumber(tx *journal.Tx, a *account) error {
	if a.number != 0 {
		return nil
	}
	userCount := f.counters.Get(tx, userCounterName)
	if userCount >= math.MaxUint32 {
		return problem.Conflict("too_many_users", "this deployment has created %d users, which is the maximum", userCount)
	}
	a.number = userNumber(f.counters.Increment(tx, userCounterName))
	batch := tx.GetBatchState[batchNewUsers]()
	batch.firstNumber = cmp.Or(batch.firstNumber, a.number)
	f.names.Put(tx, a.ID, &userName{a.number})
	f.users.Insert(tx, a.number, new(a.user))
	return nil
}

func (f *Feed) updateUser(tx *journal.Tx, number userNumber, update func(*user)) {
	updated := *f.users.Get(tx, number)
	update(&updated)
	f.users.Put(tx, number, &updated)
}

// UserResult is the result of setting a profile or of erasing a user.
type UserResult struct {
	User            wire.User
	Created, Erased bool
}

// WriteUsers sets profiles and erases users. It returns when the erasures are complete.
//
// Each erasure calls eraseInOtherDomains first. runCleanup resumes the feed's part after a crash, so a user who is
// absent from the feed has no data in other domains.
func (f *Feed) WriteUsers(
	ctx context.Context, items []wire.UserItem, eraseInOtherDomains func(context.Context, string) error,
) ([]journal.Result[UserResult], error) {
	var erasedIDs []string
	results, err := f.journal.ExecuteEach(ctx, items, func(item *wire.UserItem) (journal.Command[UserResult], error) {
		data, dataErr := validate.CompactData("data", item.Data)
		err := cmp.Or(validate.ID("id", item.ID), dataErr)
		if err == nil && item.Delete { // eraseInOtherDomains writes, so it runs only for a valid item
			erasedIDs = append(erasedIDs, item.ID)
			err = eraseInOtherDomains(ctx, item.ID)
		}
		return &userCommand{f, item.ID, data, item.Delete}, err
	})
	if err == nil && erasedIDs != nil {
		err = toPartialWriteError(f.finishErasures(ctx, erasedIDs))
	}
	return results, err
}

// userCommand sets a profile or begins an erasure.
type userCommand struct {
	feed      *Feed
	id, data  string
	isErasure bool
}

func (c *userCommand) SizeBytes() int { return len(c.data) }

func (c *userCommand) PrefetchRows(tx *journal.Tx) {
	number := c.feed.findAccount(tx, c.id).number
	if number != 0 {
		c.feed.profiles.Prefetch(tx, number)
	}
}

func (c *userCommand) Execute(tx *journal.Tx) (UserResult, error) {
	f := c.feed
	a := f.findAccount(tx, c.id)
	if c.isErasure {
		// Without the name, no request can add rows under the number while deleteUserRowsChunk deletes them, and the
		// id can be reused at once.
		if a.number != 0 {
			f.names.Put(tx, c.id, nil)
			f.profiles.Put(tx, a.number, nil)
			f.erasures.Insert(tx, a.number, &erasure{c.id})
		}
		return UserResult{Erased: true}, nil
	}
	if err := f.assignUserNumber(tx, &a); err != nil {
		return UserResult{}, err
	}
	if isNewInBatch(tx, a.number) {
		f.profiles.MarkAbsent(tx, a.number)
	}
	isCreated := f.profiles.Get(tx, a.number) == nil
	f.profiles.Put(tx, a.number, &profile{c.data})
	return UserResult{User: a.toWireUser(c.data), Created: isCreated}, nil
}
