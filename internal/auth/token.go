package auth

import (
	"errors"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/validate"
	"github.com/throng/throng/wire"
)

const (
	maxTokenTTLSeconds = 24 * 60 * 60
	maxTokenBytes      = 4 << 10 // a token must fit in the headers of a request
)

// tokenClaims is the payload of a user token. Its Subject is the user.
type tokenClaims struct {
	jwt.RegisteredClaims
	Scopes []string `json:"scopes,omitempty"`
}

// IssueToken validates request and signs a user token.
func (a *Authenticator) IssueToken(request wire.TokenRequest) (wire.Token, error) {
	if err := validate.ID("user", request.User); err != nil {
		return wire.Token{}, err
	}
	for _, scope := range request.Scopes {
		if drop, ok := strings.CutPrefix(scope, scopeClaimPrefix); ok {
			if err := validate.ID("the drop in scopes", drop); err != nil {
				return wire.Token{}, err
			}
		} else if scope != scopeRead && scope != scopeSocial && scope != scopePost {
			return wire.Token{}, problem.InvalidField("scopes", "has %.40q; each must be read, social, post or claim:DROP", scope)
		}
	}
	ttl := time.Hour
	if seconds := request.TTLSeconds; seconds != nil {
		if *seconds < 1 || *seconds > maxTokenTTLSeconds {
			return wire.Token{}, problem.InvalidField("ttl_seconds", "is %d; it must be from 1 to %d", *seconds, maxTokenTTLSeconds)
		}
		ttl = time.Duration(*seconds) * time.Second
	}
	claims := tokenClaims{Subject: request.User, ExpiresAt: jwt.NewNumericDate(time.Now().Add(ttl)), Scopes: request.Scopes}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(a.signingKeys.Keys[0])
	if len(signed) > maxTokenBytes {
		return wire.Token{}, problem.InvalidField("scopes", "makes the token exceed %d bytes; request fewer", maxTokenBytes)
	}
	return wire.Token{Token: signed, ExpiresAt: claims.ExpiresAt.UTC()}, err
}

// AuthenticateToken is Authenticate for a credential that must be a user token.
func (a *Authenticator) AuthenticateToken(signed string) (Principal, error) {
	cached, _ := a.verifiedTokens.Get(signed)
	claims, ok := cached.(*tokenClaims)
	if !ok {
		claims = &tokenClaims{}
		_, err := jwt.ParseWithClaims(signed, claims, func(*jwt.Token) (any, error) { return a.signingKeys, nil },
			jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithExpirationRequired(), jwt.WithStrictDecoding())
		if errors.Is(err, jwt.ErrTokenExpired) {
			return Principal{}, errTokenExpired
		} else if err != nil {
			return Principal{}, errBadCredential
		}
		a.verifiedTokens.Set(signed, claims)
	}
	if !time.Now().Before(claims.ExpiresAt.Time) {
		return Principal{}, errTokenExpired
	}
	return Principal{token: claims}, nil
}
