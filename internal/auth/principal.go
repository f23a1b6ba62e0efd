package auth

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/problem"
)

var (
	errAdminOnly = problem.Forbidden("a user token cannot make this request; send it from your backend, with the admin key")
	errOtherUser = problem.Forbidden("a user token acts only as its own user")
)

// Principal is the authenticated sender of a request. The zero value has no permission.
type Principal struct {
	isAdmin bool
	token   *tokenClaims // nil unless the credential is a user token
}

// IsUser reports whether p has a user token.
func (p Principal) IsUser() bool { return p.token != nil }

// User returns the user of p's token, or "" if p has no token. The domains treat "" as an admin, so call Authorize first.
func (p Principal) User() string {
	if !p.IsUser() {
		return ""
	}
	return p.token.Subject
}

// ExpiresAt returns the expiration time of p's token. IsUser must be true.
func (p Principal) ExpiresAt() time.Time { return p.token.ExpiresAt.Time }

// Authorize returns an error unless p has permission. user and drop are the ids in the request's path, if it has them.
func (p Principal) Authorize(permission Permission, user, drop string) error {
	if !p.IsUser() || permission.Token.scope == "" {
		return p.RequireAdmin()
	}
	scope := permission.Token.GetScope(drop)
	if scope != scopeRead && !slices.Contains(p.token.Scopes, scope) {
		return problem.Forbidden("this request needs a token with the scope %q", scope)
	}
	if permission.Token.IsOwnerOnly {
		return p.RequireUser(user)
	}
	return nil
}

// RequireAdmin returns an error unless p has an admin key.
func (p Principal) RequireAdmin() error {
	switch {
	case p.isAdmin:
		return nil
	case p.IsUser():
		return errAdminOnly
	}
	return errNoCredential
}

// RequireUser returns an error unless p may act as user: it has that user's token or an admin key.
func (p Principal) RequireUser(user string) error {
	if !p.IsUser() {
		return p.RequireAdmin()
	}
	if p.token.Subject != user {
		return errOtherUser
	}
	return nil
}
