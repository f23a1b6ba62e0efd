package main

import (
	"encoding/xml"
	"testing"
)

func TestBarWidthsAreProportionalToLogRatio(t *testing.T) {
	svg, err := renderChart("| Not | this | 9× |\n\n## Headline\n\nText.\n\n| Path | Peer | Rate | Ratio |\n|---|---|--:|--:|\n" +
		"| Reads | A & B | 1 | **4×** |\n| | <C> | 2 | 2× |\n| Writes | D | 3 | 0.5× |\n\n| Nor | this | 9× |\n")
	if err != nil {
		t.Fatal(err)
	}
	var chart struct {
		Bars []struct {
			X     int `xml:"x,attr"`
			Width int `xml:"width,attr"`
		} `xml:"g>rect"`
	}
	if err := xml.Unmarshal([]byte(svg), &chart); err != nil || len(chart.Bars) != 3 {
		t.Fatalf("%d bars, %v: %s", len(chart.Bars), err, svg)
	}
	isWithinTwoPixels := func(a, b int) bool { return a-b <= 2 && b-a <= 2 }
	four, two, half := chart.Bars[0], chart.Bars[1], chart.Bars[2]
	if four.X != two.X || half.X+half.Width != two.X || two.Width < 10 || !isWithinTwoPixels(four.Width, 2*two.Width) || !isWithinTwoPixels(half.Width, two.Width) {
		t.Errorf("the bars of 4, 2 and 0.5 are %v", chart.Bars)
	}
}
