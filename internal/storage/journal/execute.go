package journal

import (
	"context"
	"time"
)

// commandOverheadBytes is what each command counts toward Options.QueueBytes, in addition to its SizeBytes.
const commandOverheadBytes = 256

// Command is one write. Both methods can run more than once, so they change nothing but the Tx.
type Command[R any] interface {
	// PrefetchRows calls Table.Prefetch for the rows that Execute reads, so that a batch costs one query for each
	// table. Any other row costs a query of its own.
	PrefetchRows(*Tx)
	// Execute validates the command and buffers its row changes. Returning an error does not undo a Put, so validate
	// before any Put that belongs to the request itself.
	Execute(*Tx) (R, error)
}

// SizedCommand is implemented by a Command that is large enough to count toward Options.QueueBytes.
type SizedCommand interface {
	SizeBytes() int
}

// CommandFunc is a Command that prefetches no rows.
type CommandFunc[R any] func(*Tx) (R, error)

// PrefetchRows implements Command.
func (CommandFunc[R]) PrefetchRows(*Tx) {}

// Execute implements Command.
func (f CommandFunc[R]) Execute(tx *Tx) (R, error) { return f(tx) }

// Result is the result of one command.
type Result[R any] struct {
	Value R
	Err   error
}

// GetSingleResult unwraps the results of a batch of one command.
func GetSingleResult[R any](results []Result[R], err error) (zero R, _ error) {
	if err != nil {
		return zero, err
	}
	return results[0].Value, results[0].Err
}

// Execute runs command and returns after its commit. Canceling ctx does not cancel the command.
func (j *Journal) Execute[R any](ctx context.Context, command Command[R]) (R, error) {
	return GetSingleResult(j.ExecuteAll(ctx, []Command[R]{command}))
}

// Update is Execute for a command that prefetches no rows and has no result.
func (j *Journal) Update(ctx context.Context, execute func(*Tx) error) error {
	_, err := j.Execute(ctx, CommandFunc[struct{}](func(tx *Tx) (struct{}, error) { return struct{}{}, execute(tx) }))
	return err
}

// ExecuteEach converts each item with newCommand, then calls ExecuteAll. An error from newCommand becomes the result at
// the index of its item.
func (j *Journal) ExecuteEach[Item, R any](
	ctx context.Context, items []Item, newCommand func(*Item) (Command[R], error),
) ([]Result[R], error) {
	commands := make([]Command[R], len(items))
	var failures []Result[R]
	for i := range items {
		command, err := newCommand(&items[i])
		if err != nil {
			command = CommandFunc[R](func(*Tx) (zero R, _ error) { return zero, err })
			failures = append(failures, Result[R]{Err: err})
		}
		commands[i] = command
	}
	if len(failures) == len(items) {
		return failures, nil // there is nothing to commit
	}
	return j.ExecuteAll(ctx, commands)
}

// ExecuteAll runs commands in order, in one transaction. The error of one command is in its Result and does not affect
// the others. The returned error applies to all of them.
func (j *Journal) ExecuteAll[R any](ctx context.Context, commands []Command[R]) ([]Result[R], error) {
	if len(commands) == 0 {
		return nil, nil
	}
	list := &commandList[R]{commands: commands, results: make([]Result[R], len(commands))}
	job := &job{commands: list, done: make(chan struct{}), commandCount: len(commands)}
	for _, command := range commands {
		job.sizeBytes += commandOverheadBytes
		if sized, ok := command.(SizedCommand); ok {
			job.sizeBytes += sized.SizeBytes()
		}
	}
	if err := j.queue.enqueueJob(job); err != nil {
		return nil, err
	}
	select {
	case <-job.done:
		if job.err != nil {
			return nil, job.err
		}
		return list.results, nil
	case <-time.After(j.getRemainingTimeout(ctx)):
		return nil, j.cancelJob(job)
	}
}

// cancelJob returns the error for a job that timed out. If the writer has not claimed the job yet, it never runs.
func (j *Journal) cancelJob(job *job) error {
	switch {
	case job.isClaimed.Swap(true):
		return errOutcomeUnknown
	case j.follower.isUnreachable.Load():
		return errUnavailable
	}
	return errQueueFull
}

// anyCommandList hides the result type of a commandList from the writer.
type anyCommandList interface {
	prefetchRows(tx *Tx, index int)
	executeCommands(tx *Tx)
}

type commandList[R any] struct {
	commands []Command[R]
	results  []Result[R]
}

func (l *commandList[R]) prefetchRows(tx *Tx, index int) { l.commands[index].PrefetchRows(tx) }

func (l *commandList[R]) executeCommands(tx *Tx) {
	for i, command := range l.commands {
		l.results[i].Value, l.results[i].Err = command.Execute(tx)
	}
}
