// Command chart draws the headline table of docs/benchmarks.md, so that the figures are written only there.
// Run it in bench: go run ./chart
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"log"
	"math"
	"os"
	"strconv"
	"strings"
)

const (
	sourcePath = "../docs/benchmarks.md"
	outputPath = "../docs/benchmarks/headline.svg"
	heading    = "## Headline"
)

func main() {
	log.SetFlags(0)
	page, err := os.ReadFile(sourcePath)
	if err != nil {
		log.Fatal(err)
	}
	svg, err := renderChart(string(page))
	if err != nil {
		log.Fatalf("%s: %v", sourcePath, err)
	}
	if err := os.WriteFile(outputPath, []byte(svg), 0o644); err != nil {
		log.Fatal(err)
	}
}

// bar is a row of the table, and where it is drawn.
type bar struct {
	Workload, Peer, Label string
	Ratio                 float64
	X, Y, Width           int
	LabelX                int
}

// readBars reads the first table under the heading. Its columns begin with the workload and the peer, and end with a
// ratio such as 4.2×. An empty workload continues the one above.
func readBars(page string) (bars []bar, err error) {
	_, section, _ := strings.Cut(page, heading)
	_, table, _ := strings.Cut(section, "\n|")
	table, _, _ = strings.Cut(strings.TrimSpace(table), "\n\n")
	lines := strings.Split(strings.NewReplacer("`", "", "*", "").Replace(table), "\n")
	if len(lines) < 3 {
		return nil, errors.New("there is no table under " + heading)
	}
	for _, line := range lines[2:] {
		cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|")
		label := strings.TrimSpace(cells[len(cells)-1])
		ratio, err := strconv.ParseFloat(strings.TrimSuffix(label, "×"), 64)
		if err != nil || ratio <= 0 || len(cells) < 3 {
			return nil, fmt.Errorf("%s is not a row like | Timeline page | Valkey | 4.2× |", line)
		}
		bars = append(bars, bar{Workload: strings.TrimSpace(cells[0]), Peer: strings.TrimSpace(cells[1]), Label: label, Ratio: ratio})
	}
	return bars, nil
}

// In pixels.
const (
	barsLeft, barsRight = 420, 700
	topMargin           = 58
	rowHeight, groupGap = 22, 10
)

//go:embed chart.svg.tmpl
var svgTemplate string

// renderChart uses a logarithmic scale, so that half as fast is as long a bar as twice as fast.
func renderChart(page string) (string, error) {
	bars, err := readBars(page)
	if err != nil {
		return "", err
	}
	minRatio, maxRatio := 1.0, 2.0
	for _, b := range bars {
		minRatio, maxRatio = min(minRatio, b.Ratio), max(maxRatio, b.Ratio)
	}
	x := func(ratio float64) int {
		return barsLeft + int(math.Round((barsRight-barsLeft)*math.Log(ratio/minRatio)/math.Log(maxRatio/minRatio)))
	}
	y := topMargin
	for i := range bars {
		b := &bars[i]
		if y += rowHeight; b.Workload != "" {
			y += groupGap
		}
		b.X, b.Y, b.LabelX = x(min(b.Ratio, 1)), y, x(max(b.Ratio, 1))
		b.Width = b.LabelX - b.X
	}
	var svg strings.Builder
	err = template.Must(template.New("").Parse(svgTemplate)).Execute(&svg, map[string]any{"Bars": bars, "Even": x(1), "Bottom": y + groupGap, "Height": y + rowHeight})
	return svg.String(), err
}
