package importer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// printPlan writes the detected format and the source of each field.
func (j *job) printPlan() {
	w, ignored, b := j.PlanOutput, j.file.Ignored, j.binding
	fmt.Fprintf(w, "%s: %s, %s\n", j.Path, j.file.Format, formatCount(j.rowCount, "row"))
	for _, line := range ignored.Examples {
		fmt.Fprintf(w, "  ignored %s\n", line)
	}
	if ignored.Count > len(ignored.Examples) {
		fmt.Fprintf(w, "  ignored %s\n", formatCount(ignored.Count-len(ignored.Examples), "more line"))
	}
	if j.rowCount == 0 {
		return
	}
	for i, f := range j.kind.fields {
		if b.sources[i] != nil {
			fmt.Fprintf(w, "  %-10s %s\n", f.name, b.describeSource(b.sources[i]))
		} else if f.name == "id" {
			fmt.Fprintf(w, "  %-10s made from each row's content\n", f.name)
		}
	}
	var unbound []string
	for column, name := range b.columns.Names {
		if !b.consumed[column] {
			unbound = append(unbound, name)
		}
	}
	if len(unbound) > 0 && j.kind.hasData {
		fmt.Fprintf(w, "  %-10s ← %s\n", "data", formatNames(unbound))
	} else if len(unbound) > 0 {
		fmt.Fprintf(w, "  not used: %s\n", formatNames(unbound))
	}
}

// describeSource returns "= constant", "← column" or "← template".
func (b *binding) describeSource(s source) string {
	if len(s) == 1 && !s[0].isColumn {
		return "= " + s[0].literal
	}
	text := "← "
	for _, part := range s {
		name := part.literal
		if part.isColumn {
			name = strings.Join(append([]string{escapeUnprintable(b.columns.Names[part.column])}, part.path...), ".")
		}
		if part.isColumn && len(s) > 1 {
			name = "{" + name + "}"
		}
		text += name
	}
	return text
}

func formatNames(names []string) string {
	const maxNames = 40
	listed := slices.Clone(names[:min(len(names), maxNames)])
	for i, name := range listed {
		listed[i] = escapeUnprintable(name)
	}
	if len(names) > maxNames {
		listed = append(listed, fmt.Sprintf("and %d more", len(names)-maxNames))
	}
	return strings.Join(listed, ", ")
}

// escapeUnprintable quotes text that has control characters, so that a file cannot inject terminal escape sequences.
func escapeUnprintable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
