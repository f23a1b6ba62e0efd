package rows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/throng/throng/internal/tool/importer/cell"
)

type separator struct {
	char byte
	name string
}

// separators is in order of preference. No line contains '\n', so with "none" each line is one cell.
var separators = []separator{{',', "comma"}, {'\t', "tab"}, {';', "semicolon"}, {'|', "bar"}, {' ', "space"}, {'\n', "none"}}

// openDelimited samples the text with each allowed separator, and opens the candidate with the best header or shape.
func (f *File) openDelimited(t *textSource, options Options) error {
	minColumns := options.MinNumberedColumns // for a file without a header
	if options.IsEdgeList {
		minColumns = max(minColumns, 2)
	}
	var candidates []*table
	for _, s := range separators {
		isDetectable := (s.char != ' ' || minColumns >= 2) && (s.char != '\n' || minColumns == 1)
		if s.name != options.Separator && (options.Separator != "" || !isDetectable) {
			continue
		}
		// Other errors are ignored: with the wrong separator, an unbalanced quote only shortens the sample.
		candidate, err := sampleTable(f.newDelimitedReader(t, s.char, options), options)
		if errors.Is(err, errTooManyColumns) && len(candidate.sample) == 0 {
			return err
		}
		candidate.separator = s
		candidates = append(candidates, candidate)
	}
	if len(candidates) == 0 {
		return fmt.Errorf("--separator %s is not known; %s", options.Separator, separatorHint)
	}
	best := candidates[0]
	for _, r := range candidates {
		if r.isBetterThan(best) {
			best = r
		}
	}
	if len(candidates) > 1 && minColumns > 0 && !best.score.IsComplete && len(best.sample) > 0 {
		var err error
		if best, err = chooseByShape(candidates, minColumns); err != nil {
			return err
		}
	}
	f.Format = "text separated by " + best.name + "s"
	if best.char == '\n' {
		f.Format = "text in one column"
	}
	f.MayHaveDecimalCommas = best.char != ','
	return f.openTable(best, options)
}

const separatorHint = "give --separator comma, tab, semicolon, bar, space or none"

// chooseByShape selects the separator of a file without a header by its cell counts. candidates must be in the order
// of separators.
func chooseByShape(candidates []*table, minColumns int) (*table, error) {
	last := candidates[len(candidates)-1] // "none" if minColumns is 1, otherwise "space"
	plausible := slices.DeleteFunc(slices.Clone(candidates), func(r *table) bool {
		// The separator must split half of the rows, or more than half if a single column is also valid.
		excess := r.multiCellRowCount*2 - len(r.sample)
		return r.modalWidth < max(minColumns, 2) || excess < 0 || minColumns == 1 && excess == 0
	})
	switch {
	case len(plausible) == 0 && minColumns == 1:
		return last, nil
	case len(plausible) == 0:
		return last, fmt.Errorf("no separator divides most rows into %d cells or more; check the file and --map, or %s",
			minColumns, separatorHint)
	}
	best := plausible[0]
	for _, r := range plausible[1:] {
		// Spaces and commas are common inside cells, so a space never wins and a comma loses a tie.
		tiesWithCommas := best.char == ',' && r.modalRowCount == best.modalRowCount
		switch {
		case r.char == ' ':
		case tiesWithCommas && r.char != '\t' && r.modalWidth < best.modalWidth:
			return last, fmt.Errorf("the cells could be separated by commas or by %ss; "+
				"give --separator comma or --separator %[1]s", r.name)
		case tiesWithCommas || r.modalRowCount > best.modalRowCount:
			best = r
		}
	}
	return best, nil
}

// newDelimitedReader reads CSV. Unlike encoding/csv, it allows spaces around quoted cells and CR line endings, and it
// accepts a stray quote while still reporting an unclosed one.
func (f *File) newDelimitedReader(t *textSource, separator byte, options Options) recordReader {
	return func(visit func(record) error) (err error) {
		lines := t.openLines()
		s := cellSplitter{lines: lines, separator: separator}
		allowsComments := options.IsEdgeList || options.MinNumberedColumns > 1
		for atStart := true; lines.scanLine(); {
			r := record{line: lines.number}
			hasHeader := f.IsTable && !f.IsHeaderless
			if allowsComments && (atStart || !hasHeader) && isComment(lines.line, separator, atStart) {
				r.cells, r.isComment = []string{lines.line}, true
			} else {
				atStart = atStart && lines.line == ""
				if r.cells, err = s.split(lines.line); err != nil {
					return err
				}
			}
			if err := visit(r); err != nil {
				return err
			}
		}
		return lines.err
	}
}

// isComment reports whether line is a comment in an edge list. Without a space after the # or %, as in "#go", it is
// treated as an id if it follows the first row or the line contains separator.
func isComment(line string, separator byte, atStart bool) bool {
	if line == "" || line[0] != '#' && line[0] != '%' {
		return false
	}
	return len(line) == 1 || line[1] == ' ' || atStart && (separator == ' ' || strings.IndexByte(line, separator) < 0)
}

type cellSplitter struct {
	lines     *lineReader
	separator byte
	cells     []string
}

func (s *cellSplitter) split(line string) (_ []string, err error) {
	s.cells = s.cells[:0]
	for more := true; more; {
		if s.separator == ' ' {
			line = strings.TrimLeft(line, " \t")
			if line == "" {
				break
			}
		}
		var text string
		quoted := false
		rest := s.skipPadding(line)
		if strings.HasPrefix(rest, `"`) {
			if text, rest, quoted, err = s.unquote(rest[1:]); err != nil {
				return nil, err
			} else if quoted {
				line = rest
			}
		}
		end := strings.IndexByte(line, s.separator)
		more = end >= 0
		if !more {
			end = len(line)
		}
		if !quoted {
			text = line[:end]
		}
		s.cells, line = append(s.cells, cell.Unescape(strings.TrimSpace(text))), line[min(end+1, len(line)):]
	}
	return s.cells, nil
}

// skipPadding removes leading spaces and tabs, unless they are the separator.
func (s *cellSplitter) skipPadding(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t') && text[0] != s.separator {
		text = text[1:]
	}
	return text
}

// unquote reads a quoted cell, which may span lines. line starts after the opening quote.
// ok is false for a cell such as `"Best" cafe`, which starts with a quote but is not quoted.
func (s *cellSplitter) unquote(line string) (text, rest string, ok bool, err error) {
	var b strings.Builder
	start := s.lines.number
	for b.Len() < maxRowBytes {
		before, after, found := strings.Cut(line, `"`)
		b.WriteString(before)
		if !found {
			if !s.lines.scanLine() {
				break
			}
			b.WriteByte('\n')
			line = s.lines.line
			continue
		}
		if strings.HasPrefix(after, `"`) {
			b.WriteByte('"')
			line = after[1:]
			continue
		}
		rest = s.skipPadding(after)
		if rest == "" || rest[0] == s.separator {
			return b.String(), rest, true, nil
		}
		if s.lines.number == start {
			return "", "", false, nil
		}
		break
	}
	return "", "", false, cmp.Or(s.lines.err, fmt.Errorf(`a quote that opens on line %d is never closed; `+
		`close it, and write "" for a quote inside a cell`, start))
}
