package drops

import (
	"crypto/rand"
	"encoding/binary"
	"strings"

	"github.com/throng/throng/internal/problem"
)

// A claim code is a random secret followed by the claim's position, so a lookup by code needs no index. The position
// is XORed with the secret, so that the codes of consecutive claims do not look alike.
const (
	codeAlphabet      = "0123456789ABCDEFGHJKMNPQRSTVWXYZ" // Crockford's Base32: no I, L, O or U
	digitBits         = 5
	digitMask         = 1<<digitBits - 1
	secretDigits      = 10
	minPositionDigits = 6 // enough for a billion claims
	maxCodeBytes      = 128
)

var codeNormalizer = strings.NewReplacer("-", "", " ", "", "O", "0", "I", "1", "L", "1")

func newSecret() (secret int64) {
	for secret == 0 {
		var random [8]byte
		_, _ = rand.Read(random[:]) // crypto/rand.Read never fails
		secret = int64(binary.LittleEndian.Uint64(random[:]) >> (64 - secretDigits*digitBits))
	}
	return secret
}

func formatCode(secret, position int64) string {
	code := make([]byte, 0, 32)
	appendDigit := func(digit int64) {
		if len(code)%5 == 4 {
			code = append(code, '-')
		}
		code = append(code, codeAlphabet[digit&digitMask])
	}
	for i := range secretDigits {
		appendDigit(secret >> (i * digitBits))
	}
	for i := 0; i < minPositionDigits || position>>(i*digitBits) > 0; i++ {
		appendDigit((position ^ secret) >> (i * digitBits))
	}
	return string(code)
}

func validateCode(code string) error {
	if code == "" || len(code) > maxCodeBytes || strings.IndexByte(code, 0) >= 0 {
		return problem.InvalidField("code", "must be 1 to %d bytes, without NUL; send the claim's code field", maxCodeBytes)
	}
	return nil
}

// parseCode returns zeros, which match no claim, if code is malformed.
func parseCode(code string) (secret, position int64) {
	digits := codeNormalizer.Replace(strings.ToUpper(code))
	positionDigits := len(digits) - secretDigits
	if positionDigits < minPositionDigits || positionDigits > secretDigits {
		return 0, 0
	}
	for i := range len(digits) {
		digit, shift := int64(strings.IndexByte(codeAlphabet, digits[i])), i%secretDigits*digitBits
		switch {
		case digit < 0:
			return 0, 0
		case i < secretDigits:
			secret |= digit << shift
		default:
			position |= (digit ^ secret>>shift&digitMask) << shift
		}
	}
	hasLeadingZero := positionDigits > minPositionDigits && position>>((positionDigits-1)*digitBits) == 0
	if secret == 0 || hasLeadingZero {
		return 0, 0
	}
	return secret, position
}
