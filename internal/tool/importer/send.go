package importer

import (
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/domain/rankings"
	"github.com/throng/throng/wire"
)

const maxBatchAttempts = 5

// sendRows stores the rows in file order, and then the orphans.
func (j *job) sendRows(ctx context.Context) (err error) {
	forEachRow, storeBatch := j.parseRows, j.storeItems
	if j.kind == eventKind {
		forEachRow = j.parseValidatedEvents
	}
	if j.kind == eventKind && !j.DryRun {
		storeBatch = j.storeEvents
		if j.eventsDigest, err = j.hashEvents(ctx); err != nil {
			return err
		}
	}
	doneCount := 0
	err = sendBatches(ctx, forEachRow, func(ctx context.Context, b *batch) error {
		for _, row := range b.invalidRows {
			j.report.recordSkipped(row.Position, row.err.Error())
		}
		if len(b.items) > 0 {
			if err := storeBatch(ctx, b); err != nil {
				return fmt.Errorf("the import stopped at %v: %w", b.items[0].Position, err)
			}
		}
		doneCount += b.countRows()
		if j.OnProgress != nil {
			j.OnProgress(doneCount, j.rowCount)
		}
		return nil
	})
	if err != nil || len(j.orphans) == 0 {
		return err
	}
	j.isResending = true
	return sendBatches(ctx, j.visitOrphans, j.storeItems)
}

func (j *job) storeItems(ctx context.Context, b *batch) error {
	results, err := j.postBatch(ctx, b)
	for i, result := range results {
		if result.Status != http.StatusNotFound || !j.tryAddOrphan(b, b.items[i]) {
			j.report.recordResult(b.items[i], result)
		}
	}
	return err
}

// postBatch returns one result for each item, none with a 5xx status. After such a result it resends the whole batch,
// which preserves the order of the items. In a dry run, every item succeeds.
func (j *job) postBatch(ctx context.Context, b *batch) ([]wire.Result, error) {
	if j.DryRun {
		return slices.Repeat([]wire.Result{{Status: http.StatusNoContent}}, len(b.items)), nil
	}
	request := client.Request{
		Method: http.MethodPost, Path: []string{"v1", "batch", j.Kind}, Body: b.finishBody(), Repeatable: true,
	}
	for attempt := 1; ; attempt++ {
		response := wire.Results[wire.Result]{Results: make([]wire.Result, 0, len(b.items))}
		if err := j.client.Do(ctx, request, &response); err != nil {
			return nil, err
		}
		results := response.Results
		if len(results) != len(b.items) {
			return nil, fmt.Errorf("the server returned %d results for %d items", len(results), len(b.items))
		}
		failedIndex := slices.IndexFunc(results, func(r wire.Result) bool { return r.Status >= http.StatusInternalServerError })
		if failedIndex < 0 {
			return results, nil
		}
		if attempt == maxBatchAttempts {
			return nil, client.ResultError(results[failedIndex])
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// parseValidatedEvents is parseRows with the ranking's validation: the server rejects a whole batch for one invalid event.
func (j *job) parseValidatedEvents(ctx context.Context, visit func(parsedRow) error) error {
	validator := rankings.NewEventValidator(j.ranking.Weights)
	return j.parseRows(ctx, func(row parsedRow) error {
		if row.err == nil {
			row.err = validator.ValidateEvent(row.item.(*wire.Event), j.startTime)
		}
		return visit(row)
	})
}

// hashEvents returns a digest of the ranking id and all events of the file, for the Idempotency-Key of each batch. The
// same events therefore count once in any file format, while a batch that two different files share counts for each.
//
// The digest includes events that the ranking rejects, so that adding a weight does not make the others count again.
func (j *job) hashEvents(ctx context.Context) ([]byte, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q", j.Ranking)
	err := j.parseRows(ctx, func(row parsedRow) error {
		if row.err != nil {
			return nil
		}
		return json.MarshalWrite(digest, row.item)
	})
	return digest.Sum(nil)[:16], err
}

// storeEvents sends one batch, which the server counts completely or not at all.
func (j *job) storeEvents(ctx context.Context, b *batch) error {
	err := j.client.Do(ctx, client.Request{
		Method: http.MethodPost, Path: []string{"v1", "rankings", j.Ranking, "events"}, Body: b.finishBody(),
		Header: http.Header{"Idempotency-Key": {fmt.Sprintf("import-%x-%d", j.eventsDigest, b.number)}}, Repeatable: true,
	}, nil)
	if errors.Is(err, client.ErrInvalid) {
		// The events passed validation, so the cause is stored state: existing scores near 2^53, or the same key with
		// other events, because an earlier import skipped different rows. The error code is the same for both.
		return fmt.Errorf("the server rejected the events from %v to %v: %w\nIf this file was imported in the last "+
			"24 hours and other rows were skipped then, put those rows in a file of their own",
			b.items[0].Position, b.items[len(b.items)-1].Position, err)
	}
	if err == nil {
		j.report.Stored += len(b.items)
	}
	return err
}
