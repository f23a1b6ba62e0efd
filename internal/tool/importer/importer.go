// Package importer sends the rows of a file to a running server. It reaches data only through package client, and
// uses the domain packages only to validate rows before it sends them.
//
// It reads the file twice. The first pass sends nothing: it detects errors that would stop the import, and infers the
// date order and the decimal mark. The second pass builds each batch while the previous one is in flight.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/tool/importer/cell"
	"github.com/throng/throng/internal/tool/importer/rows"
	"github.com/throng/throng/wire"
)

// Options configures one import. Error messages refer to the fields by their command-line flags.
type Options struct {
	// Kind is follows, posts, likes, places or events.
	Kind string
	Path string
	// Map has FIELD=COLUMN pairs, and Set has FIELD=VALUE pairs.
	Map, Set        []string
	Encoding, Sheet string
	Separator, List string
	TimeZone        string
	DateOrder       cell.DateOrder
	DecimalMark     cell.DecimalMark
	Ranking         string
	DryRun          bool

	// PlanOutput receives the file's format and its column binding, before any row is sent.
	PlanOutput io.Writer
	// ProblemOutput, if set, receives a line for every row that is skipped or corrected.
	ProblemOutput io.Writer
	// OnProgress, if set, is called after each batch with row counts.
	OnProgress func(done, total int)
}

// job is the state of one import.
type job struct {
	Options
	inferredFormat
	client    *client.Client
	kind      *kind
	file      *rows.File
	binding   *binding
	report    Report
	zone      *time.Location
	startTime time.Time

	ranking      wire.Ranking // only for events
	eventsDigest []byte       // from hashEvents
	orphans      []orphan     // only for posts
	isResending  bool         // the orphans are being sent
}

// Run imports a file. c may be nil for a dry run of any kind except events.
// The Report is valid even if there is an error, and covers the rows processed until then.
func Run(ctx context.Context, c *client.Client, options Options) (*Report, error) {
	j := &job{Options: options, client: c, kind: kindsByName[options.Kind], startTime: time.Now()}
	j.report.problemOutput = options.ProblemOutput
	return &j.report, j.run(ctx)
}

func (j *job) run(ctx context.Context) error {
	if j.kind == nil {
		return fmt.Errorf("%q cannot be imported; specify follows, posts, likes, places or events", j.Kind)
	}
	mapping, err := newMapping(j.kind, j.Map, j.Set)
	if err != nil {
		return err
	}
	if err := j.prepare(ctx, mapping); err != nil {
		return err
	}
	j.file, err = rows.Open(j.Path, rows.Options{
		Encoding: j.Encoding, Sheet: j.Sheet, Separator: j.Separator, List: j.List, DefaultList: j.Kind,
		ScoreHeader: mapping.scoreHeaderRow, IsEdgeList: j.kind.isEdgeList, MinNumberedColumns: mapping.findMaxColumnNumber(),
	})
	if err == nil {
		defer func() { _ = j.file.Close() }()
		err = j.inferFormat(ctx, mapping)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", j.Path, err)
	}
	j.printPlan()
	if j.rowCount == 0 {
		return nil
	}
	return j.sendRows(ctx)
}

// prepare validates the options, checks that the server is reachable, and sets j.ranking and j.zone.
func (j *job) prepare(ctx context.Context, m *mapping) (err error) {
	switch {
	case j.kind == eventKind && j.Ranking == "":
		return errors.New("events need a ranking; specify it with --ranking")
	case j.kind != eventKind && j.Ranking != "":
		return fmt.Errorf("--ranking is for events, not %s; omit it", j.Kind)
	case j.kind == placeKind && j.TimeZone != "":
		return errors.New("--time-zone is for times in the file, and places have none; use --set time_zone=ZONE")
	case j.kind == eventKind:
		j.ranking, err = j.client.Ranking(ctx, j.Ranking)
		if errors.Is(err, client.ErrNotFound) {
			return fmt.Errorf("there is no ranking %q; create it with PUT /v1/rankings/{id}, or check --ranking", j.Ranking)
		}
	case !j.DryRun:
		err = j.client.Ready(ctx)
	}
	if err != nil {
		return err
	}
	if len(j.ranking.Weights) == 1 {
		for name := range j.ranking.Weights {
			m.defaults["kind"] = name
		}
	}
	zoneName := cmp.Or(j.TimeZone, j.ranking.TimeZone, "UTC")
	if j.zone, err = time.LoadLocation(zoneName); err != nil {
		return fmt.Errorf("--time-zone %s is not known; use a name such as Europe/Berlin", zoneName)
	}
	return nil
}
