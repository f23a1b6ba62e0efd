package rig

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
)

// Side is one system in a comparison.
type Side struct {
	Name string
	Run  func() Measurement
	// IsReference adds a column with each side's ratio to this one. The last side is always a reference.
	IsReference bool
}

// Compare runs the sides in turn for r.Rounds rounds, so that drift in the machine's speed affects all of them.
// It prints and returns each side's median run. A ratio is computed within each round, and printed as the median
// with the minimum and maximum.
func (r *Rig) Compare(title string, sides ...Side) []Measurement {
	pattern := Must(regexp.Compile(r.Sides))
	selected := slices.DeleteFunc(slices.Clone(sides), func(s Side) bool { return !pattern.MatchString(s.Name) })
	if len(selected) > 0 {
		sides = selected
	}
	runs := make([][]Measurement, len(sides))
	for range r.Rounds {
		for i, side := range sides {
			runs[i] = append(runs[i], side.Run())
		}
	}

	header := []string{"Side", "Per second", "p50", "p99"}
	medians, rows := make([]Measurement, len(sides)), make([][]string, len(sides))
	compareRates := func(a, b Measurement) int { return cmp.Compare(a.Rate, b.Rate) }
	for i, side := range sides {
		medians[i] = slices.SortedFunc(slices.Values(runs[i]), compareRates)[r.Rounds/2]
		rows[i] = []string{side.Name, FormatCount(medians[i].Rate), FormatMillis(medians[i].P50), FormatMillis(medians[i].P99)}
	}
	for reference, side := range sides {
		if !side.IsReference && reference != len(sides)-1 {
			continue
		}
		header = append(header, "÷ "+side.Name)
		for i := range sides {
			rows[i] = append(rows[i], formatRatio(runs[i], runs[reference]))
		}
	}
	PrintTable(title, header, rows...)
	return medians
}

// formatRatio formats the median, minimum and maximum of runs[i].Rate / referenceRuns[i].Rate.
func formatRatio(runs, referenceRuns []Measurement) string {
	ratios := make([]float64, len(runs))
	for i := range runs {
		ratios[i] = runs[i].Rate / referenceRuns[i].Rate
	}
	slices.Sort(ratios)
	text := fmt.Sprintf("%.2f×", ratios[len(ratios)/2])
	if minimum, maximum := slices.Min(ratios), slices.Max(ratios); minimum != maximum {
		text += fmt.Sprintf(" (%.2f–%.2f)", minimum, maximum)
	}
	return text
}

// CompareBinaries compares r.Binary with r.Baselines. It calls startWorkloads once for each binary, and the servers
// that the call starts run that binary. It prints one table for each returned workload.
func (r *Rig) CompareBinaries(startWorkloads func() []Side) {
	if len(r.Baselines) == 0 {
		Failf("this case needs -baseline with the path of another throng binary")
	}
	binaries := append([]string{r.Binary}, r.Baselines...)
	defer func() { r.Binary = binaries[0] }()
	var workloads [][]Side
	for _, r.Binary = range binaries {
		workloads = append(workloads, startWorkloads())
	}
	for i, workload := range workloads[0] {
		var sides []Side
		for b, binary := range binaries {
			sides = append(sides, Side{Name: filepath.Base(binary), Run: workloads[b][i].Run})
		}
		r.Compare(workload.Name, sides...)
	}
}
