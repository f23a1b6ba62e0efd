package rows

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// readRows returns one line of text for each row of a file whose header has the columns a and b.
func readRows(t *testing.T, content string) (lines []string, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := Open(path, Options{ScoreHeader: func(c *Columns) HeaderScore {
		if _, ok := c.Find("b"); ok && c.Names[0] == "a" {
			return HeaderScore{MatchCount: 2, IsComplete: true}
		}
		return HeaderScore{}
	}})
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	err = file.ForEachRow(func(row *Row) error {
		line := row.String()
		for _, c := range row.Cells {
			line += fmt.Sprintf(" %s=%q", file.Columns.Names[c.Column], c.Text)
		}
		if row.Err != nil {
			line += " invalid"
		}
		lines = append(lines, line)
		return nil
	})
	return lines, err
}

func TestReadsOutputOfEncodingCSV(t *testing.T) {
	pieces, random := []string{",", ";", "\t", `"`, `""`, "\n", " ", "é", "x", "#"}, rand.New(rand.NewPCG(5, 6))
	for _, separator := range ",;\t|" {
		var content strings.Builder
		w := csv.NewWriter(&content)
		w.Comma, w.UseCRLF = separator, separator == ';'
		_ = w.Write([]string{"a", "b"})
		var expected []string
		for line := 2; line < 20_000; line++ { // exceeds the reader's buffer size
			cells, expectedLine := make([]string, 2), fmt.Sprint("line ", line)
			for i := range cells {
				for range random.IntN(6) {
					cells[i] += pieces[random.IntN(len(pieces))]
				}
				line += strings.Count(cells[i], "\n")
				if strings.TrimSpace(cells[i]) != "" {
					expectedLine += fmt.Sprintf(" %c=%q", 'a'+i, strings.TrimSpace(cells[i]))
				}
			}
			_ = w.Write(cells)
			if strings.Contains(expectedLine, "=") {
				expected = append(expected, expectedLine)
			}
		}
		w.Flush()
		actual, err := readRows(t, content.String())
		if err != nil || len(actual) != len(expected) {
			t.Fatalf("%q: expected %d rows, got %d, %v", separator, len(expected), len(actual), err)
		}
		for i := range actual {
			if actual[i] != expected[i] {
				t.Fatalf("%q: expected %s, got %s", separator, expected[i], actual[i])
			}
		}
	}
}

func TestMalformedRowsKeepTheirPositionAndDoNotAffectOthers(t *testing.T) {
	for content, expected := range map[string][]string{
		"a,b\n\"Best\" cafe, \"x,y\" \n5\" nail,2\n": {`line 2 a="\"Best\" cafe" b="x,y"`, `line 3 a="5\" nail" b="2"`},
		"a,b\r1,2,3\ra,b\r\r4":                       {"line 2 invalid", "line 3 invalid", "line 5 invalid"},
		"[Report]\na,b,,B\n1,2,3,4\n":                {`line 3 a="1" b="2" unnamed="3" b_2="4"`},
		"{\"a\":1\n{\"a\":2}\n\n7\n{\"a\":3} x\n":    {`line 1 invalid`, `line 2 a="2"`, "line 4 invalid", "line 5 invalid"},
		"[\n{\"a\":1},\n\n{\"a\":1,\"a\":2},{\"b\":[1]}]": {`line 2 (record 1) a="1"`,
			"line 4 (record 2) invalid", `line 4 (record 3) b="[1]"`},
		`{"n":[{"a":0}],"items":[{"a":null,"b":"x"}],"next":null}`: {`line 1 (record 1) b="x"`},
		"{\n\"a\": 1\n}\n{\n\"a\": 2\n}":                           {`line 1 (record 1) a="1"`, `line 4 (record 2) a="2"`},
		`{"features":[{"type":"Feature","id":7,"properties":{"id":"x"},"geometry":{"type":"Point","coordinates":[1,2,3]}},` +
			`{"type":"Feature","geometry":{"type":"LineString","coordinates":[[1,2],[3,4]]}},{"type":"Feature","geometry":null}]}`: {
			`line 1 (record 1) properties.id="x" id="7" lon="1" lat="2"`, "line 1 (record 2) invalid", "line 1 (record 3) invalid",
		},
	} {
		if actual, err := readRows(t, content); err != nil || !slices.Equal(actual, expected) {
			t.Errorf("%q: expected %q, got %q, %v", content, expected, actual, err)
		}
	}
}

func TestMalformedFileErrorNamesLineAndCause(t *testing.T) {
	largeTable := "a,b\n" + strings.Repeat("some words,more words\n", 150_000)
	for _, c := range [][2]string{
		{",,\n\n", "no header and no rows"},
		{"<html>\n<p>a, b</p>", "neither a table nor JSON"},
		{largeTable + "caf\xe9,1\n2,3\n", "line 150002 is not UTF-8; name the file's encoding with --encoding"},
		{"a\x00,\x00b\x00\n\x00", "--encoding utf-16le"},
		{"a,b\n1,2\n\"open,3\n4,\"5\"\n6,7\n", "quote that opens on line 3"},
		{"a,b\n\"" + largeTable, "quote that opens on line 2"},
		{"a,b\n" + strings.Repeat("x", 3<<20), "line 2 is over 1 MiB"},
		{"[\n{\"a\": 1},\n{\"a\": 2", "line 3 is not JSON"},
		{"[\n" + strings.Repeat("{\"a\": \"some words\"},\n", 150_000) + "{\"a\": \"caf\xe9\"}]", "line 150002 is not UTF-8"},
		{`[{"a": "` + strings.Repeat("x", 40<<20), "over 16 MiB"},
		{"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x4b", "truncated"},
		{"PK\x03\x04 and no more", "not a readable .xlsx workbook"},
		{"a,b" + strings.Repeat(",x", 20_000), "more than 10000 columns"},
	} {
		if _, err := readRows(t, c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.40q: expected an error containing %q, got %v", c[0], c[1], err)
		}
	}
}

func TestInvalidGzipHeaderIsReported(t *testing.T) {
	for _, content := range []string{"\x1f\x8b", "\x1f\x8bnot a gzip header"} {
		if _, err := readRows(t, content); err == nil || !strings.Contains(err.Error(), "corrupt or truncated near line 1") {
			t.Errorf("%q: expected an error for a corrupt file, got %v", content, err)
		}
	}
}
