package rows

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// encodingAliases maps common encoding names that the WHATWG index lacks to names that it has.
var encodingAliases = map[string]string{
	"": "utf-8", "utf-8-sig": "utf-8", "cp949": "euc-kr", "ms949": "euc-kr", "cp932": "shift_jis", "cp936": "gbk",
	"cp950": "big5", "latin-1": "latin1",
}

// textSource decompresses and decodes the content of a file to UTF-8.
type textSource struct {
	content      *io.SectionReader
	isGzipped    bool
	encodingName string
	encoding     encoding.Encoding
}

func newTextSource(content *io.SectionReader, gzipped bool, name string) (*textSource, error) {
	e, err := htmlindex.Get(cmp.Or(encodingAliases[strings.ToLower(name)], name))
	if err != nil {
		return nil, fmt.Errorf("--encoding %s is not known; use a name such as cp949, windows-1252, shift_jis or utf-16le", name)
	}
	return &textSource{content, gzipped, name, e}, nil
}

func (t *textSource) open() io.Reader {
	var r io.Reader = bufio.NewReaderSize(io.NewSectionReader(t.content, 0, t.content.Size()), 64<<10)
	if t.isGzipped {
		decompressor := new(gzip.Reader)
		_ = decompressor.Reset(r) // Read returns the same error
		r = decompressor
	}
	if t.encoding == unicode.UTF8 {
		return transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))
	}
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(t.encoding.NewDecoder()), replacementRejecter{}))
}

// replacementRejecter fails at U+FFFD, which a decoder emits for an invalid byte sequence.
type replacementRejecter struct{ transform.NopResetter }

func (replacementRejecter) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	valid, _, hasReplacement := bytes.Cut(src, []byte("\uFFFD"))
	nDst, nSrc, err = transform.Nop.Transform(dst, valid, atEOF)
	if err == nil && hasReplacement {
		err = encoding.ErrInvalidUTF8
	}
	return nDst, nSrc, err
}

// describeError converts a read error into one that names the line and the fix.
func (t *textSource) describeError(err error, line int) error {
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8) && t.encodingName == "":
		return fmt.Errorf("line %d is not UTF-8; name the file's encoding with --encoding, such as cp949 or windows-1252", line)
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return fmt.Errorf("line %d is not %s; check --encoding", line, t.encodingName)
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is over 1 MiB; a row must be smaller", line)
	}
	return fmt.Errorf("the file is corrupt or truncated near line %d: %w", line, err)
}

// readPrefix returns the first 2 MiB of the text, for format detection.
func (t *textSource) readPrefix() ([]byte, error) {
	prefix, err := io.ReadAll(io.LimitReader(t.open(), 2*maxRowBytes))
	start := prefix[:min(len(prefix), 64)]
	if bytes.Count(start, []byte{0}) > len(start)/4 {
		return nil, errors.New("the file is not UTF-8 text; if it is UTF-16, add --encoding utf-16le or --encoding utf-16be")
	}
	if err != nil {
		return nil, t.describeError(err, 1+bytes.Count(prefix, []byte("\n")))
	}
	return prefix, nil
}

// lineReader reads lines that end in LF, CRLF or CR.
type lineReader struct {
	*textSource
	scanner *bufio.Scanner
	number  int
	line    string // without its line ending
	err     error  // set if scanLine failed before the end of the text
}

func (t *textSource) openLines() *lineReader {
	l := &lineReader{textSource: t, scanner: bufio.NewScanner(t.open())}
	l.scanner.Buffer(make([]byte, 64<<10), maxRowBytes)
	l.scanner.Split(splitLines)
	return l
}

func splitLines(data []byte, atEOF bool) (advance int, token []byte, err error) {
	for i, b := range data {
		switch {
		case b > '\r' || b != '\n' && b != '\r':
		case bytes.HasPrefix(data[i:], []byte("\r\n")):
			return i + 2, data[:i+2], nil
		case b == '\n' || i+1 < len(data) || atEOF:
			return i + 1, data[:i+1], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// scanLine advances to the next line. It returns false at the end of the text or after an error.
func (l *lineReader) scanLine() bool {
	l.number++
	more := l.scanner.Scan()
	rawLine := l.scanner.Bytes()
	l.line = string(bytes.TrimRight(rawLine, "\r\n"))
	isComplete := more && len(l.line) < len(rawLine) // such a line is valid even before a read error
	if err := l.scanner.Err(); err != nil && !isComplete {
		l.err = l.describeError(err, l.number)
	}
	return more && l.err == nil
}
