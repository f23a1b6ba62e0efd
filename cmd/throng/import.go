package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/tool/importer"
	"github.com/throng/throng/internal/tool/importer/cell"
)

type importCommand struct {
	Kind string `arg:"" enum:"follows,posts,likes,places,events" help:"follows, posts, likes, places or events."`
	File string `arg:"" help:"CSV or other delimited text, an edge list, JSON Lines, JSON, GeoJSON (gzipped or not) or .xlsx; - is standard input."`
	serverFlags

	Map     []string `sep:"none" placeholder:"FIELD=COLUMN" help:"Take a field from a column, a dotted path or a template such as '{a} {b}'. Repeatable."`
	Set     []string `sep:"none" placeholder:"FIELD=VALUE" help:"Set a field to the same value in every row. Repeatable."`
	Ranking string   `placeholder:"ID" help:"The ranking to import events into."`
	DryRun  bool     `help:"Validate the file and print the column mapping, but store nothing."`
	Report  string   `placeholder:"FILE" help:"List every skipped or altered row in this new file."`

	Encoding  string `placeholder:"NAME" group:"File format" help:"The character encoding, if it is not UTF-8, such as cp949 or windows-1252."`
	TimeZone  string `placeholder:"ZONE" group:"File format" help:"The time zone of times without an offset. The default is UTC, and for events the ranking's."`
	DateOrder string `placeholder:"ORDER" enum:",dmy,mdy,ymd" default:"" group:"File format" help:"dmy, mdy or ymd, for dates such as 03/04/2025."`
	Decimal   string `placeholder:"MARK" enum:",point,comma" default:"" group:"File format" help:"point or comma, for numbers such as 1.200."`
	Separator string `placeholder:"NAME" enum:",comma,tab,semicolon,bar,space,none" default:"" group:"File format" help:"comma, tab, semicolon, bar, space or none, if it cannot be detected."`
	List      string `placeholder:"NAME" group:"File format" help:"The member of a JSON document that holds the rows, if there are several."`
	Sheet     string `placeholder:"NAME" group:"File format" help:"The sheet to read, if there are several."`
}

func (*importCommand) Help() string {
	return `Columns are matched to fields by name, and the mapping is printed first. Importing a file again changes nothing
(for events, within 24 hours). The exit status is 0 if all rows were stored, 3 if some were skipped, and 1 on failure.

Examples:

    throng import follows graph.txt.gz
    throng import posts posts.jsonl --map author=user.name
    throng import places cafes.xlsx --set categories=cafe --dry-run
    throng import places shops.csv --encoding cp949 --map name='{brand} {branch}'
    throng import events sales.csv --ranking menu --map item=product --set kind=order`
}

// skippedRowsError is the result of an import that stored some rows but not all.
type skippedRowsError struct{ hint string }

func (e skippedRowsError) Error() string { return "some rows were skipped" + e.hint }
func (skippedRowsError) ExitCode() int   { return 3 }

func (c *importCommand) Run(ctx context.Context) (err error) {
	var apiClient *client.Client
	if !c.DryRun || c.Kind == "events" {
		if apiClient, err = c.newClient(); err != nil {
			return err
		}
	}
	var progress progressReporter
	options := importer.Options{
		Kind: c.Kind, Path: c.File, Map: c.Map, Set: c.Set, Ranking: c.Ranking, DryRun: c.DryRun,
		Encoding: c.Encoding, Sheet: c.Sheet, Separator: c.Separator, List: c.List,
		TimeZone: c.TimeZone, DateOrder: cell.DateOrder(c.DateOrder),
		DecimalMark: map[string]cell.DecimalMark{"point": cell.Point, "comma": cell.Comma}[c.Decimal],
		PlanOutput:  os.Stdout, OnProgress: progress.reportProgress,
	}
	if c.Report != "" {
		file, createErr := os.OpenFile(c.Report, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if createErr != nil {
			return fmt.Errorf("--report must be a new file: %w", createErr)
		}
		problems := bufio.NewWriter(file)
		options.ProblemOutput = problems
		defer func() {
			if closeErr := errors.Join(problems.Flush(), file.Close()); closeErr != nil {
				err = closeErr
			}
		}()
	}
	started := time.Now()
	report, err := importer.Run(ctx, apiClient, options)
	progress.clearBar()
	report.PrintProblems(os.Stderr)
	return c.printSummary(report, c.addConnectionHint(err), time.Since(started))
}

func (c *importCommand) printSummary(report *importer.Report, err error, elapsed time.Duration) error {
	switch {
	case err != nil && report.Stored > 0 && !c.DryRun:
		return fmt.Errorf("%w\n%s before the error. Rerun the command to complete the import; it creates no duplicates",
			err, report.FormatSummary("Stored"))
	case err != nil:
		return err
	case c.DryRun:
		fmt.Printf("%s. Nothing was sent.\n", report.FormatSummary("Would store"))
	default:
		fmt.Printf("%s, in %.1f s.\n", report.FormatSummary("Stored"), elapsed.Seconds())
	}
	switch {
	case report.Skipped == 0:
		return nil
	case report.Stored == 0:
		return errors.New("no row could be stored")
	case c.Kind == "events" && !c.DryRun:
		return skippedRowsError{"; import the corrected rows from a separate file, since a modified file's events all count again"}
	}
	return skippedRowsError{}
}
