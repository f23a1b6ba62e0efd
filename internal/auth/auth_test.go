package auth

import (
	"testing"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/wire"
)

func TestZeroPrincipalHasNoPermission(t *testing.T) {
	var p Principal
	for check, err := range map[string]error{
		"Authorize":              p.Authorize(FeedRead, "", ""),
		"Authorize with a token": p.Authorize(FeedRead.OrToken(AnyReader), "", ""),
		"RequireAdmin":           p.RequireAdmin(),
		"RequireUser":            p.RequireUser(""),
	} {
		if problem.CodeOf(err) != "unauthorized" {
			t.Errorf("%s: expected unauthorized, got %v", check, err)
		}
	}
}

func TestTokenIsValidUntilItsAdminKeyIsRemoved(t *testing.T) {
	token, err := NewAuthenticator([]string{"old"}, 1).IssueToken(wire.TokenRequest{User: "ada"})
	if err != nil {
		t.Fatal(err)
	}
	if p, err := NewAuthenticator([]string{"new", "old"}, 1).Authenticate([]byte(token.Token)); p.User() != "ada" {
		t.Errorf("during the rotation: expected the user ada, got %q, %v", p.User(), err)
	}
	if p, err := NewAuthenticator([]string{"new"}, 1).Authenticate([]byte(token.Token)); err == nil || p != (Principal{}) {
		t.Errorf("after the rotation: expected an error and the zero Principal, got %+v, %v", p, err)
	}
}
