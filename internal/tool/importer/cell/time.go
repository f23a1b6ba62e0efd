package cell

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DateOrder is the order of the parts of a date such as 03/04/2025. The zero value means unknown.
type DateOrder string

// The date orders, named as in the --date-order flag.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

var (
	errNotTime        = errors.New("is not a date or time; write it like 2025-01-31 14:30:00 or 2025-01-31T14:30:00+09:00")
	errTimeOutOfRange = errors.New("has a month, day, time or UTC offset that is out of range")
	errNotUnixTime    = errors.New("is a number but not a Unix time; in a spreadsheet, format the column as dates and save again")
	errAmbiguousOrder = errors.New("has an ambiguous order of day, month and year")
)

// ParseTime parses a date with an optional time of day, or a Unix time. A time without a UTC offset is in zone.
func ParseTime(text string, order DateOrder, zone *time.Location) (time.Time, error) {
	if len(text) >= len(time.DateTime) && text[4] == '-' {
		if text[10] == 'T' {
			if t, err := time.Parse(time.RFC3339, text); err == nil {
				return t, nil
			}
		} else if wall, err := time.Parse(time.DateTime, text); err == nil {
			return resolveWallTime(wall, zone), nil
		}
	}
	text = strings.ToLower(normalizeText(text))
	if number, err := NormalizeNumber(text, Point); err == nil {
		return parseNumericTime(number, zone)
	}
	return parseTextTime(text, order, zone)
}

// resolveWallTime interprets the date and clock fields of wall in zone.
// A time in a daylight saving gap moves forward, so that it keeps its date.
func resolveWallTime(wall time.Time, zone *time.Location) time.Time {
	year, month, day := wall.Date()
	hour, minute, second := wall.Clock()
	t := time.Date(year, month, day, hour, minute, second, wall.Nanosecond(), zone)
	_, offset := t.Zone()
	return t.Add(max(0, wall.Sub(t.Add(time.Duration(offset)*time.Second))))
}

// parseNumericTime distinguishes compact dates (20250131) from Unix times (1973 to 2286) by the number of digits.
func parseNumericTime(number string, zone *time.Location) (time.Time, error) {
	integer, fraction, _ := strings.Cut(number, ".")
	const layout = "20060102150405"
	var secondsDigits int
	n := len(integer)
	switch {
	case !isAllDigits(integer):
		return time.Time{}, errNotTime
	case (n == 8 || n == 14 || n == 12 && integer < "21" && integer > "19") && fraction == "":
		wall, err := time.Parse(layout[:n], integer)
		if err != nil {
			return wall, errTimeOutOfRange
		}
		return resolveWallTime(wall, zone), nil
	case n >= 9 && n <= 19 && n%3 != 2: // seconds, milliseconds, microseconds or nanoseconds
		secondsDigits = 9 + n%3
	default:
		return time.Time{}, errNotUnixTime
	}
	seconds, _ := strconv.ParseInt(integer[:secondsDigits], 10, 64)
	return time.Unix(seconds, int64(parseNanoseconds(integer[secondsDigits:]+fraction))), nil
}

func parseNanoseconds(fraction string) int { return atoi((fraction + "000000000")[:9]) }

func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

var (
	clockPattern = regexp.MustCompile(`(오전|오후)? ?(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\b\.?)?` +
		` ?(?:(z\b|utc|gmt)?(?:([+-])(\d\d?):?(\d\d)?\b)?)`)
	tokenPattern = regexp.MustCompile(`\d+|\pL+|[^\s.,/()-]`)

	monthNames   = strings.Fields("january february march april may june july august september october november december")
	dayNames     = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
	ignoredWords = strings.Fields("t at of st nd rd th 년 월 일 年 月 日")
)

func parseTextTime(text string, order DateOrder, zone *time.Location) (time.Time, error) {
	var sinceMidnight time.Duration
	m := clockPattern.FindStringSubmatch(text)
	if m != nil {
		meridiem, hour, minute, second := m[1]+m[6], atoi(m[2]), atoi(m[3]), atoi(m[4])
		offsetHours, offsetMinutes := atoi(m[9]), atoi(m[10])
		if hour > 23 || meridiem != "" && hour > 12 || minute > 59 || second > 59 || offsetHours > 14 || offsetMinutes > 59 {
			return time.Time{}, errTimeOutOfRange
		}
		switch meridiem {
		case "a", "오전":
			hour %= 12
		case "p", "오후":
			hour = hour%12 + 12
		}
		sinceMidnight = time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(parseNanoseconds(m[5]))
		text = strings.Replace(text, m[0], " ", 1)
		if m[7]+m[8] != "" {
			zone = time.FixedZone("", atoi(m[8]+"1")*(offsetHours*3600+offsetMinutes*60))
			text = strings.TrimSuffix(text, "utc")
		}
	}
	date, err := parseTextDate(text, order)
	return resolveWallTime(date.Add(sinceMidnight), zone), err
}

func parseTextDate(text string, order DateOrder) (time.Time, error) {
	var numbers []string
	namedMonth := 0
	for _, token := range tokenPattern.FindAllString(text, 12) {
		abbreviates := func(name string) bool { return len(token) >= 3 && strings.HasPrefix(name, token) }
		month := slices.IndexFunc(monthNames, abbreviates)
		switch {
		case isDigit(token[0]) && len(token) <= 4:
			numbers = append(numbers, token)
		case month >= 0 && namedMonth == 0:
			namedMonth = month + 1
		case !slices.Contains(ignoredWords, token) && !slices.ContainsFunc(dayNames, abbreviates):
			return time.Time{}, errNotTime // such as CST, which is the abbreviation of three time zones
		}
	}
	if namedMonth != 0 && len(numbers) == 2 {
		numbers = slices.Insert(numbers, 1, strconv.Itoa(namedMonth))
		if order != YearFirst || len(numbers[2]) == 4 {
			order = DayFirst
		}
	} else if namedMonth != 0 || len(numbers) != 3 {
		return time.Time{}, errNotTime
	}
	var year, month, day string
	switch {
	case len(numbers[0]) == 4 || order == YearFirst:
		year, month, day = numbers[0], numbers[1], numbers[2]
	case order == DayFirst:
		day, month, year = numbers[0], numbers[1], numbers[2]
	case order == MonthFirst:
		month, day, year = numbers[0], numbers[1], numbers[2]
	default:
		return time.Time{}, errAmbiguousOrder
	}
	layout := "2006-1-2"
	if len(year) == 2 {
		layout = "06-1-2"
	}
	date, err := time.Parse(layout, year+"-"+month+"-"+day)
	if err != nil {
		return date, errTimeOutOfRange
	}
	return date, nil
}
