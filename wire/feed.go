package wire

import "time"

// User is a user's profile and counts.
type User struct {
	ID        string `json:"id" example:"ada"`
	Data      Data   `json:"data,omitzero"`
	Followers int64  `json:"followers"`
	Following int64  `json:"following"`
	Posts     int64  `json:"posts" doc:"Posts and reposts; not comments or stories."`
}

// Profile is the body that sets a user's profile.
type Profile struct {
	Data Data `json:"data" example:"{\"name\": \"Ada\"}"`
}

// Relation is one entry in a list of follows, mutes, blocks or likes.
type Relation struct {
	User  string    `json:"user" example:"grace"`
	Since time.Time `json:"since"`
}

// NewPost is the body that writes a post, a comment, a repost or a story.
type NewPost struct {
	ID        *string    `json:"id,omitzero" doc:"The idempotency key. The server generates one if it is omitted." example:"p1"`
	Author    string     `json:"author" example:"grace"`
	Text      string     `json:"text,omitzero" maxLength:"10000" example:"Hello"`
	Data      Data       `json:"data,omitzero"`
	CreatedAt *time.Time `json:"created_at,omitempty" doc:"Backdates the post to a time in the past."`
	ReplyTo   *string    `json:"reply_to,omitzero" doc:"Makes it a comment on this post."`
	RepostOf  *string    `json:"repost_of,omitzero" doc:"Makes it a repost of this post."`
	Story     bool       `json:"story,omitzero" doc:"Makes it a story, which expires after 24 hours."`
}

// PostPatch is the body that edits a post.
type PostPatch struct {
	Text Patch[string] `json:"text,omitzero" nullable:"true" example:"Hello again"`
	Data Patch[Data]   `json:"data,omitzero" nullable:"true"`
}

// Post is a post, a comment, a repost or a story.
type Post struct {
	ID        string     `json:"id" example:"p1"`
	Author    string     `json:"author" example:"grace"`
	Text      string     `json:"text,omitzero" example:"Hello"`
	Data      Data       `json:"data,omitzero"`
	CreatedAt time.Time  `json:"created_at"`
	EditedAt  *time.Time `json:"edited_at,omitempty"`
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
	Story     bool       `json:"story,omitzero"`
	ReplyTo   string     `json:"reply_to,omitzero"`
	RepostOf  string     `json:"repost_of,omitzero"`
	Likes     int64      `json:"likes"`
	Comments  int64      `json:"comments"`
	Reposts   int64      `json:"reposts"`
	Original  *Post      `json:"original,omitzero" doc:"The post that this one reposts."`
	Liked     *bool      `json:"liked,omitzero" doc:"Whether the viewer likes it, when the viewer is known."`
	Score     *float64   `json:"score,omitzero" doc:"Present on the ranked posts of a ranked timeline."`
}

// Profiles holds the profile data of the users that a page references.
type Profiles = map[string]Data

// FeedPage is one page of a list that can include profiles.
type FeedPage[T any] struct {
	Items    []T      `json:"items"`
	Next     *string  `json:"next" doc:"The cursor of the next page; null at the end."`
	Profiles Profiles `json:"profiles,omitzero" doc:"With profiles=true: the profile of each referenced user who has one."`
}

// Timeline is one page of a home timeline.
type Timeline struct {
	Items    []Post   `json:"items"`
	Next     *string  `json:"next" doc:"The cursor of the older posts; null at the end."`
	Newer    string   `json:"newer" doc:"The cursor for posts newer than this page, for polling or streaming."`
	Profiles Profiles `json:"profiles,omitzero" doc:"With profiles=true: the profile of each referenced user who has one."`
}

// StoryGroup is one author's stories that are visible to a user.
type StoryGroup struct {
	Author  string `json:"author" example:"grace"`
	Unseen  int    `json:"unseen"`
	Stories []Post `json:"stories" doc:"Oldest first."`
}

// RelationItem is an item of a batch of follows, mutes or blocks.
type RelationItem struct {
	User   string     `json:"user" example:"ada"`
	Target string     `json:"target" example:"grace"`
	At     *time.Time `json:"at,omitempty" doc:"Backdates the relation to a time in the past."`
	Delete bool       `json:"delete,omitzero"`
}

// UserItem is an item of a batch of profiles. Deleting one erases the user.
type UserItem struct {
	ID     string `json:"id" example:"ada"`
	Data   Data   `json:"data,omitzero"`
	Delete bool   `json:"delete,omitzero"`
}

// PostItem is an item of a batch of posts. Deleting one requires only its id.
type PostItem struct {
	NewPost
	Delete bool `json:"delete,omitzero"`
}

// LikeItem is an item of a batch of likes.
type LikeItem struct {
	Post   string     `json:"post" example:"p1"`
	User   string     `json:"user" example:"ada"`
	At     *time.Time `json:"at,omitempty" doc:"Backdates the like to a time in the past."`
	Delete bool       `json:"delete,omitzero"`
}

// UserRecord is one line of a user's export. Type determines which other fields it has.
type UserRecord struct {
	Type  string     `json:"type" enum:"user,post,following,follower,mute,block,like,seen,claim"`
	User  string     `json:"user,omitzero" doc:"The other user of a following, follower, mute or block."`
	Post  string     `json:"post,omitzero" doc:"The post of a like or seen record."`
	Since *time.Time `json:"since,omitempty"`
	Value Data       `json:"value,omitzero" doc:"The user, post or claim, as its GET endpoint returns it."`
}
