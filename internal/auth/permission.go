package auth

// Permission is what an operation requires of a Principal.
type Permission struct {
	// Scope is the service scope that a key needs. An admin key has every scope.
	Scope string
	Token TokenRule
}

// One Permission for each service scope. None admits a user token without OrToken.
var (
	FeedRead      = Permission{Scope: "feed:read"}
	FeedWrite     = Permission{Scope: "feed:write"}
	PlacesRead    = Permission{Scope: "places:read"}
	PlacesWrite   = Permission{Scope: "places:write"}
	DropsRead     = Permission{Scope: "drops:read"}
	DropsWrite    = Permission{Scope: "drops:write"}
	RankingsRead  = Permission{Scope: "rankings:read"}
	RankingsWrite = Permission{Scope: "rankings:write"}
	UsersExport   = Permission{Scope: "users:export"}
	UsersErase    = Permission{Scope: "users:erase"}
	TokensCreate  = Permission{Scope: "tokens:create"}
	MetricsRead   = Permission{Scope: "metrics:read"}
)

// OrToken returns a Permission that also admits the user tokens that satisfy rule.
func (p Permission) OrToken(rule TokenRule) Permission {
	return Permission{Scope: p.Scope, Token: rule}
}

// The scopes of a user token.
const (
	scopeRead        = "read" // implicit in every token
	scopeSocial      = "social"
	scopePost        = "post"
	scopeClaimPrefix = "claim:" // followed by the id of a drop
)

// TokenRule selects the user tokens that may execute an operation. The zero value admits none.
type TokenRule struct {
	scope string
	// IsOwnerOnly requires that the user in the request's path is the token's user.
	IsOwnerOnly bool
}

// The rules for user tokens. With AnyAuthor, the handler must check the author of the post.
var (
	AnyReader   = TokenRule{scope: scopeRead}
	AnyAuthor   = TokenRule{scope: scopePost}
	OwnReader   = TokenRule{scope: scopeRead, IsOwnerOnly: true}
	OwnSocial   = TokenRule{scope: scopeSocial, IsOwnerOnly: true}
	OwnClaimant = TokenRule{scope: scopeClaimPrefix, IsOwnerOnly: true}
)

// GetScope returns the scope that a token needs for a request whose path names drop, or "" if no token is admitted.
func (r TokenRule) GetScope(drop string) string {
	if r.scope == scopeClaimPrefix {
		return scopeClaimPrefix + drop
	}
	return r.scope
}
