package cell

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// DecimalMark separates the integer part of a number from its fraction. The zero value means unknown.
type DecimalMark byte

// The decimal marks.
const (
	Point DecimalMark = '.'
	Comma DecimalMark = ','
)

var (
	errNotNumber  = errors.New("is not a number")
	errNotInteger = errors.New("is not an integer that fits in 64 bits")

	// ErrAmbiguousMark is the error for a number such as 1.234 when the decimal mark is unknown.
	ErrAmbiguousMark = errors.New("could have a decimal mark or a thousands separator")
)

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func countLeadingDigits(text string) (count int) {
	for count < len(text) && isDigit(text[count]) {
		count++
	}
	return count
}

func isAllDigits(text string) bool { return countLeadingDigits(text) == len(text) }

// normalizeText replaces full-width digits, no-break spaces and the typographic minus with ASCII, and trims spaces.
func normalizeText(text string) string {
	if len(text) != utf8.RuneCountInString(text) {
		text = strings.ReplaceAll(norm.NFKC.String(text), "−", "-")
	}
	return strings.TrimSpace(text)
}

// NormalizeNumber returns text with a decimal point, and without thousands separators and redundant zeros. It does not
// convert to float64, so long numbers stay exact. mark applies only to an ambiguous text such as 1.234.
func NormalizeNumber(text string, mark DecimalMark) (string, error) {
	text = normalizeText(text)
	sign := ""
	if text != "" && (text[0] == '-' || text[0] == '+') {
		sign, text = strings.TrimPrefix(text[:1], "+"), text[1:]
	}
	if text == "" || !isDigit(text[len(text)-1]) {
		return "", errNotNumber
	}
	if strings.ContainsAny(text, "eE") {
		f, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
		if err != nil || !isDigit(text[0]) || strings.ContainsAny(text, "xX_") {
			return "", errNotNumber
		}
		return sign + strconv.FormatFloat(f, 'f', -1, 64), nil
	}
	markIndex, isCertain := findDecimalMark(text)
	if markIndex >= 0 && !isCertain && DecimalMark(text[markIndex]) != mark {
		if mark == 0 {
			return "", ErrAmbiguousMark
		}
		markIndex = -1
	}
	integer, fraction := text, ""
	if markIndex >= 0 {
		integer, fraction = text[:markIndex], strings.TrimRight(text[markIndex+1:], "0")
	}
	integer, ok := removeThousandsSeparators(integer)
	if !ok || !isAllDigits(fraction) {
		return "", errNotNumber
	}
	integer = cmp.Or(strings.TrimLeft(integer, "0"), "0")
	if fraction == "" {
		return sign + integer, nil
	}
	return sign + integer + "." + fraction, nil
}

// findDecimalMark returns the index of the decimal mark in an unsigned number, or -1.
// isCertain is false if the character could also be a thousands separator.
func findDecimalMark(text string) (markIndex int, isCertain bool) {
	markIndex = strings.LastIndexAny(text, ".,")
	if markIndex < 0 || strings.IndexByte(text, text[markIndex]) != markIndex {
		return -1, true
	}
	return markIndex, len(text)-markIndex != 4 || markIndex == 0 || markIndex > 3 || text[0] == '0'
}

// removeThousandsSeparators returns false unless all separators are the same character and three digits apart.
func removeThousandsSeparators(integer string) (string, bool) {
	first := countLeadingDigits(integer)
	if first == len(integer) {
		return integer, true
	}
	separator := integer[first : first+1]
	if first == 0 || first > 3 || !strings.Contains(".,' ", separator) {
		return "", false
	}
	for group := range strings.SplitSeq(integer[first+1:], separator) {
		if len(group) != 3 || !isAllDigits(group) {
			return "", false
		}
	}
	return strings.ReplaceAll(integer, separator, ""), true
}

// DetectDecimalMark returns the decimal mark of text, or 0 if text is not a number with an unambiguous mark.
func DetectDecimalMark(text string) DecimalMark {
	text = strings.TrimPrefix(text, "-")
	if text == "" || !isDigit(text[0]) {
		return 0
	}
	markIndex, isCertain := findDecimalMark(text)
	if markIndex < 0 || !isCertain || markIndex == len(text)-1 || !isAllDigits(text[markIndex+1:]) {
		return 0
	}
	if _, ok := removeThousandsSeparators(normalizeText(text[:markIndex])); !ok {
		return 0
	}
	return DecimalMark(text[markIndex])
}

// ParseDegrees parses a coordinate. Coordinates are below 1000, so a point or comma is always a decimal mark.
func ParseDegrees(text string) (float64, error) {
	integer, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if fraction != "" && len(integer) <= 3 && isAllDigits(integer) && isAllDigits(fraction) {
		return strconv.ParseFloat(text, 64) // fast path for plain decimals
	}
	number, err := NormalizeNumber(strings.Replace(strings.TrimSuffix(text, "°"), ",", ".", 1), Point)
	if err != nil {
		return 0, err
	}
	degrees, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return 0, errNotNumber
	}
	return degrees, nil
}

// ParseInt parses a 64-bit integer in any format that NormalizeNumber accepts.
func ParseInt(text string, mark DecimalMark) (int64, error) {
	number, err := NormalizeNumber(text, mark)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return 0, errNotInteger
	}
	return n, nil
}

// ParseBool parses true/false, t/f, yes/no, y/n or 1/0, ignoring case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "yes", "y", "1":
		return true, nil
	case "false", "f", "no", "n", "0":
		return false, nil
	}
	return false, errors.New("is neither true nor false")
}
