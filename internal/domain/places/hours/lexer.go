package hours

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// tokenKind is one of the constants, or a punctuation character such as ','.
type tokenKind rune

const (
	illegal tokenKind = -iota // the zero value, so it is also the result of a failed lookup in keywords
	endOfText
	number    // "24"
	year      // "2026"
	clockTime // "18:30"; the value is in minutes
	comment   // in double quotes
	weekday
	month
	easterKeyword
	weekKeyword
	dayKeyword
	publicHoliday
	schoolHoliday
	solarEvent   // the value is 0 for an event before noon, otherwise noon
	meridiem     // the value is 0 for "am", noon for "pm"
	stateKeyword // the value is a State
	alwaysOpen   // "24/7"
	doublePipe
)

type token struct {
	kind       tokenKind
	value      int
	start, end int // rune offsets
}

// keywords has lowercase keys.
var keywords = func() map[string]token {
	tokens := map[string]token{}
	addKeyword := func(kind tokenKind, value int, spellings ...string) {
		for _, spelling := range spellings {
			tokens[strings.ToLower(spelling)] = token{kind: kind, value: value}
		}
	}
	// German weekday names are the most common error in real data, and none conflicts with an English one.
	for i, germanName := range []string{"So", "Mo", "Di", "Mi", "Do", "Fr", "Sa"} {
		name := time.Weekday(i).String()
		addKeyword(weekday, i, name, name[:2], name[:3], germanName)
	}
	for m := time.January; m <= time.December; m++ {
		addKeyword(month, int(m), m.String(), m.String()[:3])
	}
	addKeyword(easterKeyword, 0, "easter")
	addKeyword(weekKeyword, 0, "week")
	addKeyword(dayKeyword, 0, "day", "days")
	addKeyword(publicHoliday, 0, "PH")
	addKeyword(schoolHoliday, 0, "SH")
	addKeyword(solarEvent, 0, "dawn", "sunrise")
	addKeyword(solarEvent, noon, "sunset", "dusk")
	addKeyword(meridiem, 0, "am")
	addKeyword(meridiem, noon, "pm")
	addKeyword(stateKeyword, int(Open), "open")
	addKeyword(stateKeyword, int(Closed), "off", "closed")
	addKeyword(stateKeyword, int(Unknown), "unknown")
	addKeyword('-', 0, "to")
	return tokens
}()

// tokenize does not fail: invalid text becomes a token that no rule accepts, so the parser reports what it expected.
func tokenize(text []rune) []token {
	tokens := make([]token, 0, len(text)/2+1)
	for i := countLeading(text, unicode.IsSpace); i < len(text); i += countLeading(text[i:], unicode.IsSpace) {
		t, length := scanToken(text[i:])
		t.start, t.end = i, i+length
		tokens, i = append(tokens, t), t.end
	}
	return append(tokens, token{kind: endOfText, start: len(text), end: len(text)})
}

func scanToken(text []rune) (t token, length int) {
	switch {
	case hasPrefix(text, '2', '4', '/', '7'):
		return token{kind: alwaysOpen}, 4
	case hasPrefix(text, '|', '|'):
		return token{kind: doublePipe}, 2
	case isDigit(text[0]):
		return scanDigits(text)
	case unicode.IsLetter(text[0]):
		length = countLeading(text, unicode.IsLetter)
		return keywords[strings.ToLower(string(text[:length]))], length
	case text[0] == '"' && slices.Contains(text[1:], '"'):
		return token{kind: comment}, slices.Index(text[1:], '"') + 2
	case strings.ContainsRune("‐‑–—−~～〜", text[0]):
		return token{kind: '-'}, 1
	}
	return token{kind: tokenKind(text[0])}, 1
}

func scanDigits(text []rune) (token, int) {
	length := countLeading(text, isDigit)
	value, _ := strconv.Atoi(string(text[:length])) // a number that overflows is illegal by its length
	rest := text[length:]
	switch {
	case length <= 2 && len(rest) > 1 && (rest[0] == ':' || rest[0] == '.') && isDigit(rest[1]):
		minuteLength := countLeading(rest[1:], isDigit)
		minutes, _ := strconv.Atoi(string(rest[1 : 1+minuteLength]))
		if minuteLength != 2 || minutes >= minutesPerHour {
			return token{kind: illegal}, length + 1 + minuteLength
		}
		return token{kind: clockTime, value: value*minutesPerHour + minutes}, length + 3
	case length <= 3:
		return token{kind: number, value: value}, length
	case length == 4 && value >= 1900:
		return token{kind: year, value: value}, length
	}
	return token{kind: illegal}, length
}

func countLeading(text []rune, predicate func(rune) bool) (count int) {
	for count < len(text) && predicate(text[count]) {
		count++
	}
	return count
}

func hasPrefix(text []rune, prefix ...rune) bool {
	return slices.Equal(text[:min(len(text), len(prefix))], prefix)
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
