package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
)

// Options configures Open.
type Options struct {
	// Encoding applies to text without a byte order mark. "" means UTF-8.
	Encoding string
	// Sheet selects a sheet of a workbook.
	Sheet string
	// ScoreHeader scores a candidate header row, or the keys of a JSON object.
	ScoreHeader func(*Columns) HeaderScore
	// Separator is comma, tab, semicolon, bar, space or none. "" means that it is detected.
	Separator string
	// List names the member of a JSON document that holds the rows. If it is "", DefaultList is tried first.
	List, DefaultList string
	// IsEdgeList allows a table without a header, whose columns are named 1, 2, 3 and so on.
	IsEdgeList bool
	// MinNumberedColumns, if positive, declares that the table has no header and at least this many columns.
	MinNumberedColumns int
}

// HeaderScore measures how well a set of columns matches the caller's fields.
type HeaderScore struct {
	MatchCount int
	IsComplete bool // every required field has a column
}

// File is an open file whose format and header have been detected.
type File struct {
	// Format describes the file to the user.
	Format  string
	Columns Columns
	// IsTable is false for JSON.
	IsTable      bool
	IsHeaderless bool
	// MayHaveDecimalCommas is true for delimited text whose separator is not a comma.
	MayHaveDecimalCommas bool
	// ForEachRow reads the file from its start until visit returns an error. The row is valid only during the call.
	ForEachRow func(visit func(*Row) error) error
	// Ignored is set by ForEachRow.
	Ignored IgnoredLines

	hasCompleteHeader bool
	closers           []func() error
}

// Open opens the file at path and detects its format. The path "-" means standard input.
func Open(path string, options Options) (*File, error) {
	f := &File{}
	content, err := f.openContent(path)
	if err == nil {
		err = f.detectFormat(content, options)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Close closes the file and removes its temporary copy, if any.
func (f *File) Close() (err error) {
	for _, closeResource := range slices.Backward(f.closers) {
		err = errors.Join(err, closeResource())
	}
	return err
}

// openContent returns content that can be read repeatedly. It copies a pipe to a temporary file.
func (f *File) openContent(path string) (*io.SectionReader, error) {
	source := os.Stdin
	if path != "-" {
		var err error
		if source, err = os.Open(path); err != nil {
			return nil, errors.Unwrap(err) // the caller adds the path
		}
		f.closers = append(f.closers, source.Close)
	}
	info, err := source.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("the path is a directory; specify a file")
	case info.Mode().IsRegular():
		return io.NewSectionReader(source, 0, info.Size()), nil
	}
	spool, err := os.CreateTemp("", "throng-import-")
	if err != nil {
		return nil, err
	}
	f.closers = append(f.closers, func() error { return errors.Join(spool.Close(), os.Remove(spool.Name())) })
	size, err := io.Copy(spool, source)
	return io.NewSectionReader(spool, 0, size), err
}

var (
	jsonPrefixPattern   = regexp.MustCompile(`^(\[\s*[\[\]{]|\{\s*["}])`)
	codePrefixPattern   = regexp.MustCompile("^(```|//|/\\*)")
	markupPrefixPattern = regexp.MustCompile(`^<([?!]|[a-zA-Z][\w:-]*(/?>|\s+[\w:-]+=))`)
)

func (f *File) detectFormat(content *io.SectionReader, options Options) error {
	var magic [4]byte
	_, _ = content.ReadAt(magic[:], 0) // a shorter file is treated as text
	switch string(magic[:]) {
	case "PK\x03\x04":
		return f.openWorkbook(content, options)
	case "\xd0\xcf\x11\xe0":
		return errors.New("this is an .xls workbook, or one with a password; save it as .xlsx without one, or as CSV")
	}
	text, err := newTextSource(content, string(magic[:2]) == "\x1f\x8b", options.Encoding)
	if err != nil {
		return err
	}
	prefix, err := text.readPrefix()
	prefix = bytes.TrimSpace(prefix)
	switch {
	case err != nil:
		return err
	case len(prefix) == 0:
		f.Format, f.ForEachRow = "empty", func(func(*Row) error) error { return nil }
		return nil
	case codePrefixPattern.Match(prefix):
		return newUnknownFormatError(codePrefixPattern.Find(prefix))
	case jsonPrefixPattern.Match(prefix):
		return f.openJSON(text, prefix, options)
	}
	err = f.openDelimited(text, options)
	if !f.hasCompleteHeader && markupPrefixPattern.Match(prefix) { // above a valid header, a line such as <Cafes> is a title
		return newUnknownFormatError(markupPrefixPattern.Find(prefix))
	}
	return err
}

func newUnknownFormatError(start []byte) error {
	return fmt.Errorf("the file begins with %.40q, which is neither a table nor JSON; "+
		"remove any code fence, comment or markup", start)
}
