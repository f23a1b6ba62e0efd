package importer

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/tool/importer/rows"
	"github.com/throng/throng/wire"
)

// Limits of PrintProblems. Options.ProblemOutput has no limit.
const (
	maxProblemGroups   = 20
	maxExamples        = 5
	maxListedPositions = 500
)

// The outcomes of a row with a problem, as written to Options.ProblemOutput.
const outcomeSkipped, outcomeKept = "skipped", "kept"

// Report is the result of an import, as row counts.
type Report struct {
	Stored, Skipped int
	// Existing counts the stored posts and places whose id already existed.
	Existing int

	groups        []*problemGroup
	problemOutput io.Writer
	// lastDetail and lastKey cache variablePartsPattern, since consecutive rows often have the same error.
	lastDetail, lastKey string
}

// problemGroup is the rows with the same outcome and the same type of error.
type problemGroup struct {
	outcome, key   string
	rowCount       int
	examples       []string
	otherPositions []rows.Position
}

func (r *Report) recordResult(item batchItem, result wire.Result) {
	if result.Status >= http.StatusBadRequest {
		r.recordSkipped(item.Position, result.Detail)
		return
	}
	r.Stored++
	if result.Status == http.StatusOK {
		r.Existing++
	}
	for _, err := range item.corrections {
		r.addProblem(outcomeKept, problem.FieldOf(err), item.Position, err.Error())
	}
}

// variablePartsPattern matches the quoted values, numbers and times in a message. Messages that differ only in those
// are printed as one group.
var variablePartsPattern = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'.'|-?\d[\d.:TZe+-]*`)

func (r *Report) recordSkipped(position rows.Position, detail string) {
	r.Skipped++
	if detail != r.lastDetail {
		r.lastDetail, r.lastKey = detail, variablePartsPattern.ReplaceAllString(detail, "")
	}
	r.addProblem(outcomeSkipped, r.lastKey, position, detail)
}

func (r *Report) addProblem(outcome, key string, position rows.Position, detail string) {
	if r.problemOutput != nil {
		fmt.Fprintf(r.problemOutput, "%v: %s: %s\n", position, outcome, escapeUnprintable(detail))
	}
	group := r.findOrAddGroup(outcome, key)
	group.rowCount++
	if len(group.examples) < maxExamples {
		group.examples = append(group.examples, fmt.Sprintf("%v: %s", position, escapeUnprintable(detail)))
	} else if len(group.otherPositions) < maxListedPositions {
		group.otherPositions = append(group.otherPositions, position)
	}
}

// findOrAddGroup returns the group for key. Beyond maxProblemGroups, skipped rows share one group.
func (r *Report) findOrAddGroup(outcome, key string) *problemGroup {
	for i, group := range r.groups {
		if group.outcome == outcome && (group.key == key || i >= maxProblemGroups && outcome == outcomeSkipped) {
			return group
		}
	}
	r.groups = append(r.groups, &problemGroup{outcome: outcome, key: key})
	return r.groups[len(r.groups)-1]
}

// PrintProblems writes the first rows with each type of error, and the number of remaining ones.
func (r *Report) PrintProblems(w io.Writer) {
	for _, group := range r.groups {
		if group.outcome == outcomeKept {
			fmt.Fprintf(w, "Kept %s, with the text that could not be read in data:\n", formatCount(group.rowCount, "place"))
		} else {
			fmt.Fprintf(w, "Skipped %s:\n", formatCount(group.rowCount, "row"))
		}
		for _, example := range group.examples {
			fmt.Fprintf(w, "  %s\n", example)
		}
		remaining := group.rowCount - len(group.examples)
		if remaining > len(group.otherPositions) {
			fmt.Fprintf(w, "  and %s more; --report FILE lists them all\n", humanize.Comma(int64(remaining)))
		} else if remaining > 0 {
			fmt.Fprintf(w, "  and %d more: %s\n", remaining, formatPositions(group.otherPositions))
		}
	}
}

// formatPositions lists line numbers, or record numbers if all positions are on one line of a JSON document.
func formatPositions(positions []rows.Position) string {
	unit, numbers := "line", make([]string, len(positions))
	for i, position := range positions {
		numbers[i] = strconv.Itoa(position.Line)
		if position.Record > 0 && positions[0].Line == positions[len(positions)-1].Line && position.Line == positions[0].Line {
			unit, numbers[i] = "record", strconv.Itoa(position.Record)
		}
	}
	return english.PluralWord(len(numbers), unit, "") + " " + strings.Join(numbers, ", ")
}

// FormatSummary returns the row counts in one line that starts with verb, such as "Stored".
func (r *Report) FormatSummary(verb string) string {
	text := verb + " " + formatCount(r.Stored, "row")
	if r.Existing > 0 {
		text += fmt.Sprintf(" (%s already there)", humanize.Comma(int64(r.Existing)))
	}
	if r.Skipped > 0 {
		text += "; skipped " + humanize.Comma(int64(r.Skipped))
	}
	return text
}

func formatCount(count int, noun string) string {
	return humanize.Comma(int64(count)) + " " + english.PluralWord(count, noun, "")
}
