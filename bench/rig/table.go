package rig

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// PrintTable prints a Markdown table.
func PrintTable(title string, header []string, rows ...[]string) {
	fmt.Printf("\n### %s\n\n| %s |\n|---|%s\n", title, strings.Join(header, " | "), strings.Repeat("--:|", len(header)-1))
	for _, row := range rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
}

// FormatCount formats a number for a table.
func FormatCount(n float64) string { return humanize.Comma(int64(n + 0.5)) }

// FormatMillis formats a latency for a table.
func FormatMillis(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

// FormatSeconds formats a longer time for a table.
func FormatSeconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

// FormatBytes formats a size for a table.
func FormatBytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }
