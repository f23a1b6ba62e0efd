package importer_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/tool/importer"
)

type table [][]string

func (t table) toCSV(separator rune) string {
	var text strings.Builder
	w := csv.NewWriter(&text)
	w.Comma = separator
	_ = w.WriteAll(t)
	return text.String()
}

func (t table) mapCells(change func(row int, text string) string) (changed table) {
	for i, row := range t {
		changed = append(changed, nil)
		for _, text := range row {
			changed[i] = append(changed[i], change(i, text))
		}
	}
	return changed
}

func (t table) formatDates(layout string) table {
	return t.mapCells(func(_ int, text string) string {
		if at, err := time.Parse(time.DateTime, text); err == nil {
			return at.Format(layout)
		}
		return text
	})
}

func (t table) toJSONObjects() (objects []string) {
	for _, row := range t[1:] {
		object := map[string]string{}
		for i, text := range row {
			object[t[0][i]] = text
		}
		text, _ := json.Marshal(object)
		objects = append(objects, string(text))
	}
	return objects
}

// toWorkbook stores typed numbers and dates below a title row, with display formats that hide some of their digits.
func (t table) toWorkbook(test testing.TB, date1904 bool) string {
	workbook := excelize.NewFile()
	testkit.RequireNoError(test, workbook.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &date1904}))
	testkit.RequireNoError(test, workbook.SetCellValue("Sheet1", "A1", "Notes on this workbook"))
	_, err := workbook.NewSheet("Rows")
	testkit.RequireNoError(test, err)
	testkit.RequireNoError(test, workbook.SetCellValue("Rows", "A1", "Monthly report"))
	twoDecimals, _ := workbook.NewStyle(&excelize.Style{NumFmt: 2})
	shortDate, _ := workbook.NewStyle(&excelize.Style{NumFmt: 14})
	for y, row := range t {
		for x, text := range row {
			var value any = text
			style := 0
			if number, err := strconv.ParseFloat(text, 64); err == nil {
				value, style = number, twoDecimals
			} else if at, err := time.Parse(time.DateTime, text); err == nil {
				value, style = at, shortDate
			}
			name, _ := excelize.CoordinatesToCellName(x+1, y+3)
			testkit.RequireNoError(test, workbook.SetCellValue("Rows", name, value))
			testkit.RequireNoError(test, workbook.SetCellStyle("Rows", name, name, style))
		}
	}
	content, err := workbook.WriteToBuffer()
	testkit.RequireNoError(test, err)
	return content.String()
}

var decimalNumberPattern = regexp.MustCompile(`^-?\d+\.\d+$`)

func (t table) buildFormatVariants(test testing.TB) map[string]string {
	plain := t.toCSV(',')
	encode := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(t.toCSV('\t'))
		return text
	}
	var gzipped bytes.Buffer
	gzipWriter := gzip.NewWriter(&gzipped)
	_, _ = gzipWriter.Write([]byte(plain))
	_ = gzipWriter.Close()
	reversed := t.mapCells(func(_ int, text string) string { return text })
	for _, row := range reversed {
		slices.Reverse(row)
	}
	return map[string]string{
		"BOM": "\uFEFF" + plain, "UTF-16LE": encode(unicode.LittleEndian), "UTF-16BE": encode(unicode.BigEndian), "gzip": gzipped.String(),
		"CRLF": strings.ReplaceAll(plain, "\n", "\r\n"), "CR": strings.ReplaceAll(plain, "\n", "\r"),
		"tabs": t.toCSV('\t'), "reversed": reversed.toCSV(','),
		"title":      "Export, March 2025\nAuthor,Someone\n\n" + plain,
		"blank rows": slices.Insert(slices.Clone(t), 2, make([]string, len(t[0])), nil).toCSV(',') + "\n \n",
		"spaces":     t.mapCells(func(_ int, text string) string { return " " + text + " " }).toCSV(','),
		"capitals": t.mapCells(func(row int, text string) string {
			if row == 0 {
				return strings.ToUpper(text)
			}
			return text
		}).toCSV(','),
		"decimal commas": "sep=;\n" + t.mapCells(func(_ int, text string) string {
			if decimalNumberPattern.MatchString(text) {
				return strings.Replace(text, ".", ",", 1)
			}
			return text
		}).toCSV(';'),
		"day first": t.formatDates("02/01/2006 15:04:05").toCSV(','), "month first": t.formatDates("1/2/2006 3:04:05 PM").toCSV(','),
		"month names": t.formatDates("2 Jan 2006 15:04:05").toCSV(','),
		"JSON Lines":  strings.Join(t.toJSONObjects(), "\n"), "JSON": "[" + strings.Join(t.toJSONObjects(), ",") + "]",
		"xlsx": t.toWorkbook(test, false), "xlsx from a Mac": t.toWorkbook(test, true),
	}
}

// Each variant is imported after the plain CSV. A different id, value or idempotency key would change the stored data.
func TestEveryKindImportsIdenticallyFromEveryFormat(t *testing.T) {
	const early, late = "2024-03-01 10:15:50", "2024-03-25 23:19:22"
	s := startServer(t)
	s.importContent("posts", "id,author,created_at\n1,ada,2020-01-01\n2,ada,2020-01-02", importer.Options{})
	for _, c := range []struct {
		kind     string
		rows     table
		expected []string
	}{
		{"follows", table{{"follower", "followee", "since"}, {"ada", "Zoë", early}, {"7", "ada", late}},
			[]string{`{"user":"ada","target":"Zoë","at":"2024-03-01T10:15:50Z"}`,
				`{"user":"7","target":"ada","at":"2024-03-25T23:19:22Z"}`}},
		{"likes", table{{"user_id", "post_id", "at"}, {"bob", "1", early}, {"7", "2", late}},
			[]string{`{"post":"1","user":"bob","at":"2024-03-01T10:15:50Z"}`, `{"post":"2","user":"7","at":"2024-03-25T23:19:22Z"}`}},
		{"posts", table{{"author", "text", "created_at", "mood"}, {"cy", "Hello, \"you\";\nbye", early, "4.5"}, {"cy", "안녕", late, ""}},
			[]string{`"text":"Hello, \"you\";\nbye","data":{"mood":"4.5"},"created_at":"2024-03-01T10:15:50Z"`,
				`"text":"안녕","created_at"`}},
		{"places", table{
			{"name", "latitude", "lng", "category", "opening_hours", "price"},
			{"Café Süd", "52.5068638", "13.405", "cafe;bar", "Mo-Fr 09:00-12:00,13:00-18:00; Sa off", "1238.75"},
			{"Bob's", "-2.125", "-113.25", "", "", "3"},
		}, []string{
			`"name":"Café Süd","lat":52.5068638,"lon":13.405,`,
			`"categories":["cafe","bar"],"hours":"Mo-Fr 09:00-12:00,13:00-18:00; Sa off"`,
			`"data":{"price":"1238.75"}`, `"lat":-2.125,"lon":-113.25`,
		}},
		{"events", table{{"item", "kind", "qty", "timestamp", "store"}, {"tea", "order", "2", early, "n"},
			{"tea", "order", "2", early, "n"}, {"pie", "view", "-1", late, ""}},
			[]string{`{"item":"tea","kind":"order","count":4,"at":"2024-02-29T15:00:00Z","group":"n"}`,
				`{"item":"pie","kind":"view","count":-1,"at":"2024-03-24T15:00:00Z"}`}},
	} {
		s.importContent(c.kind, c.rows.toCSV(','), importer.Options{})
		expected := s.dumpStored(c.kind)
		expectContains(t, expected, c.expected...)
		for variant, content := range c.rows.buildFormatVariants(t) {
			report, err := s.tryImport(c.kind, content, importer.Options{})
			if err != nil || report.Stored != len(c.rows)-1 || report.Skipped != 0 {
				t.Fatalf("%s with %s: expected every row stored, got %v, %+v", c.kind, variant, err, report)
			}
			actual := s.dumpStored(c.kind)
			if actual != expected {
				t.Fatalf("%s with %s:\nexpected %s\n     got %s", c.kind, variant, expected, actual)
			}
		}
	}
}

// These ids are stored, so a release that derived other ids would duplicate every row on the next import.
func TestContentIDsAreStable(t *testing.T) {
	s := startServer(t)
	for _, content := range []string{
		"name,lat,lon,category,opened,seats,wifi\nCafé,52.5,13.4,cafe,2024-03-25,1200,true",
		"Name,Lat,Lon,Category,Opened,Seats,WiFi\nCafe\u0301,52.500000001,1.34E+01,cafe,25/03/2024,\"1,200.0\",TRUE",
		`{"type":"Feature","geometry":{"type":"Point","coordinates":[13.4,52.5]},` +
			`"properties":{"wifi":true,"seats":1200,"opened":"25 March 2024","phone":null,"categories":["cafe"],"name":"Café"}}`,
	} {
		s.importContent("places", content, importer.Options{})
	}
	places := collectPages(t, s.Places())
	if len(places) != 1 || places[0].ID != "xzvydfsvkwx5dc6n71cy" {
		t.Fatalf("expected one place with the id xzvydfsvkwx5dc6n71cy, got %v", places)
	}
	s.importContent("places", "name,lat,lon,a,b\nx,1,2,yes,\nx,1,2,,yes\nx,1,2,12345678901234567890,\nx,1,2,12345678901234567891,", importer.Options{})
	places = collectPages(t, s.Places())
	if len(places) != 5 {
		t.Fatalf("expected 5 places with distinct ids, got %v", places)
	}
}

func TestEdgeLists(t *testing.T) {
	s := startServer(t)
	for i, c := range []struct {
		content string
		maps    []string
	}{
		{"# a graph\n% of two\nA B\n# more\nC   D\n", nil},
		{"#nodes\r\nA\tB\t0.5\r\nC\tD\t1\r\n", nil},
		{"Follows\nA;B\nC;D", nil},
		{"#FromNodeId,ToNodeId\nA,B\nC,D", nil},
		{"source target\nA B\nC D", nil},
		{"B,A\nD,C", []string{"user=2", "target=1"}},
		{"who,whom\nA,B\nC,D", []string{"user=who", "target=whom"}},
	} {
		id := func(n int) string { return fmt.Sprint(10*i + n) }
		actual := s.importContent("follows",
			strings.NewReplacer("A", id(1), "B", id(2), "C", id(3), "D", id(4)).Replace(c.content), importer.Options{Map: c.maps})
		if actual != "Stored 2 rows" {
			t.Errorf("%q: expected 2 rows stored, got %s", c.content, actual)
		}
		s.Request("GET", "/v1/users/"+id(1)+"/following/"+id(2), nil).ExpectStatus(200)
		s.Request("GET", "/v1/users/"+id(3)+"/following/"+id(4), nil).ExpectStatus(200)
	}
	expectContains(t, s.importContent("follows", "#go,ada\n#N/A,ada\nbob,bob\ncy\n1.23457E+18,ada\nada,bob\n", importer.Options{}),
		"line 2: user is \"#N/A\"", "line 3: target is the user", "line 4: the row has only 1 of 2 cells",
		"line 5: user is", "Stored 2 rows; skipped 4")
}
