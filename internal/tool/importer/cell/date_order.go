package cell

import (
	"errors"
	"fmt"
	"strings"
)

// DateOrderDetector infers the DateOrder of a file from all its dates: one 25/03/2025 disambiguates 03/04/2025.
type DateOrderDetector struct {
	// The first date of each category with its position, for error messages.
	dayFirst, monthFirst, ambiguous, shortYear string
	hasDates                                   bool
}

// Observe records one value. getPosition is called only for a value that an error message may quote.
func (d *DateOrderDetector) Observe(text string, getPosition func() string) {
	first, second, year, separator, ok := splitDate(text)
	if !ok {
		return
	}
	d.hasDates = true
	var example *string
	switch {
	case len(year) == 2: // 24/03/01 is in 2024 in Korea and in 2001 in the UK
		example = &d.shortYear
	case first > 31 || second > 31 || first > 12 && second > 12 || first == second:
		return
	case first > 12:
		example = &d.dayFirst
	case second > 12:
		example = &d.monthFirst
	case separator == '.': // locales that use periods put the day first
		return
	default:
		example = &d.ambiguous
	}
	if *example == "" {
		*example = fmt.Sprintf("%.40q (%s)", text, getPosition())
	}
}

// Detect returns the order of the observed dates, "" if there were none, or an error if it is ambiguous.
func (d *DateOrderDetector) Detect() (DateOrder, error) {
	switch {
	case !d.hasDates:
		return "", nil
	case d.shortYear != "":
		return "", errors.New("the date " + d.shortYear + " is ambiguous: any of its parts could be the year")
	case d.dayFirst != "" && d.monthFirst != "":
		return "", errors.New("the date " + d.dayFirst + " has the day first, but " + d.monthFirst + " has the month first")
	case d.monthFirst != "":
		return MonthFirst, nil
	case d.dayFirst == "" && d.ambiguous != "":
		return "", errors.New("the date " + d.ambiguous + " is ambiguous: either the day or the month could be first")
	}
	return DayFirst, nil
}

// splitDate splits a text that starts with a date such as 3/4/25 or 03.04.2025. It runs on every cell, so it
// rejects other text without allocating.
func splitDate(text string) (first, second int, year string, separator byte, ok bool) {
	var parts [3]string
	for i := range parts {
		n := countLeadingDigits(text)
		parts[i], text = text[:n], text[n:]
		if i == 2 {
			break
		}
		if n == 0 || n > 2 || text == "" || strings.IndexByte("./- ", text[0]) < 0 || i == 1 && text[0] != separator {
			return 0, 0, "", 0, false
		}
		separator, text = text[0], strings.TrimPrefix(text[1:], " ")
	}
	return atoi(parts[0]), atoi(parts[1]), parts[2], separator, len(parts[2]) == 2 || len(parts[2]) == 4
}

// MayBeDate is a fast prefilter for ParseTime. It accepts text with two or more numbers, one of them in 1900..2099.
func MayBeDate(text string) bool {
	numbers, hasYear := 0, false
	for i := 0; i < len(text); i++ {
		n := countLeadingDigits(text[i:])
		if n > 0 {
			numbers++
			hasYear = hasYear || n == 4 && (text[i:i+2] == "19" || text[i:i+2] == "20")
			i += n
		}
	}
	return hasYear && numbers >= 2
}
