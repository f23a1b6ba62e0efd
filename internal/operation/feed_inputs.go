package operation

import (
	"cmp"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/feed"
)

type userPath struct {
	User string `path:"user" example:"ada"`
}

type postPath struct {
	ID string `path:"id" example:"p1"`
}

type viewerParameter struct {
	Viewer string `query:"viewer" format:"id" doc:"Read as this user: adds liked, and applies the user's blocks."`
}

// resolveViewer makes a token's user the viewer, and rejects any other. It runs before the handler of every operation
// whose input embeds viewerParameter.
func (p *viewerParameter) resolveViewer(principal auth.Principal) error {
	p.Viewer = cmp.Or(p.Viewer, principal.User())
	return principal.RequireUser(p.Viewer)
}

type feedPageParameters struct {
	pageParameters
	Profiles bool `query:"profiles" doc:"Include the profiles of all users in the page."`
}

func (p *feedPageParameters) toQuery(viewer string) feed.Query {
	return feed.Query{Viewer: viewer, Cursor: p.Cursor, Limit: p.Limit, Profiles: p.Profiles}
}

// privateListInput selects a page of a list that only its user can read.
type privateListInput struct {
	userPath
	feedPageParameters
}

type userListInput struct {
	userPath
	feedPageParameters
	viewerParameter
}

type postListInput struct {
	postPath
	feedPageParameters
	viewerParameter
}
