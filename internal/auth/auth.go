// Package auth identifies the sender of a request and decides what it may do. It does not depend on a transport.
package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"sync"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/storage/cache"
)

const (
	maxCachedTokens = 20_000
	maxRateLimiters = 100_000
)

var (
	errNoCredential  = newUnauthorizedError("send the header Authorization: Bearer KEY, with the admin key or a user token")
	errBadCredential = newUnauthorizedError("the bearer value is neither the admin key nor a valid user token")
	errTokenExpired  = newUnauthorizedError("the token has expired; request a new one")
	errRateLimited   = problem.New(http.StatusTooManyRequests, "rate_limited", "this user exceeds the rate limit; retry later")
)

func newUnauthorizedError(detail string) error {
	return problem.New(http.StatusUnauthorized, "unauthorized", "%s", detail)
}

// Authenticator verifies admin keys, issues and verifies user tokens, and limits the request rate of each user.
type Authenticator struct {
	adminKeys [][]byte
	// signingKeys derive from adminKeys, so every node accepts a token, and removing an admin key revokes its tokens.
	signingKeys jwt.VerificationKeySet
	// verifiedTokens holds *tokenClaims, because verifying a signature costs as much as reading a timeline.
	verifiedTokens cache.Map[string]

	tokenRate    float64
	limiters     cache.Map[string] // *rate.Limiter by user
	newLimiterMu sync.Mutex
}

// NewAuthenticator accepts all adminKeys and signs tokens with the first. tokenRate is in requests per second and user.
func NewAuthenticator(adminKeys []string, tokenRate float64) *Authenticator {
	weighEntry := func(string, any) uint32 { return 1 }
	a := &Authenticator{
		verifiedTokens: cache.NewMap(cache.MapOptions[string]{MaxWeight: maxCachedTokens, Weigh: weighEntry}),
		limiters:       cache.NewMap(cache.MapOptions[string]{MaxWeight: maxRateLimiters, Weigh: weighEntry}),
		tokenRate:      tokenRate,
	}
	for _, key := range adminKeys {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte("throng user tokens")) // changing this text invalidates every issued token
		a.adminKeys = append(a.adminKeys, []byte(key))
		a.signingKeys.Keys = append(a.signingKeys.Keys, mac.Sum(nil))
	}
	return a
}

// Authenticate returns the Principal of credential, which is an admin key or a user token.
func (a *Authenticator) Authenticate(credential []byte) (Principal, error) {
	if len(credential) == 0 {
		return Principal{}, errNoCredential
	}
	for _, key := range a.adminKeys {
		if subtle.ConstantTimeCompare(credential, key) == 1 {
			return Principal{isAdmin: true}, nil
		}
	}
	return a.AuthenticateToken(string(credential))
}

// CheckRateLimit counts one request against the rate of a user, with a burst of two seconds. Keys have no limit.
func (a *Authenticator) CheckRateLimit(p Principal) error {
	if p.IsUser() && !a.getLimiter(p.User()).Allow() {
		return errRateLimited
	}
	return nil
}

func (a *Authenticator) getLimiter(user string) *rate.Limiter {
	limiter, ok := a.limiters.Get(user)
	if !ok {
		a.newLimiterMu.Lock()
		defer a.newLimiterMu.Unlock()
		if limiter, ok = a.limiters.Get(user); !ok {
			limiter = rate.NewLimiter(rate.Limit(a.tokenRate), int(2*a.tokenRate)+1)
			a.limiters.Set(user, limiter)
		}
	}
	return limiter.(*rate.Limiter)
}
