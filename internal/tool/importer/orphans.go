package importer

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"slices"

	"github.com/throng/throng/internal/tool/importer/rows"
	"github.com/throng/throng/wire"
)

// orphan is a comment or repost whose target did not exist when it was sent. A file may list the newest posts first.
type orphan struct {
	rows.Position
	post wire.NewPost
}

// getTargetID returns nil if the post is neither a comment nor a repost.
func (o *orphan) getTargetID() *string { return cmp.Or(o.post.ReplyTo, o.post.RepostOf) }

// tryAddOrphan adds item, whose result was 404, to j.orphans. It returns false if a second attempt cannot succeed.
func (j *job) tryAddOrphan(b *batch, item batchItem) bool {
	o, encoded := orphan{Position: item.Position}, b.body.Bytes()[item.start:item.end]
	if j.kind != postKind || j.isResending || json.Unmarshal(encoded, &o.post) != nil || o.getTargetID() == nil {
		return false
	}
	j.orphans = append(j.orphans, o)
	return true
}

// visitOrphans visits j.orphans in topological order: each after its target.
func (j *job) visitOrphans(_ context.Context, visit func(parsedRow) error) error {
	indexByID := map[string]int{}
	for i, o := range j.orphans {
		indexByID[*o.post.ID] = i
	}
	isVisited := make([]bool, len(j.orphans))
	for i := range j.orphans {
		var chain []orphan // orphan i and its unvisited ancestors
		for next, ok := i, true; ok && !isVisited[next]; next, ok = indexByID[*j.orphans[next].getTargetID()] {
			chain, isVisited[next] = append(chain, j.orphans[next]), true
		}
		for _, o := range slices.Backward(chain) {
			if err := visit(parsedRow{Position: o.Position, item: &o.post}); err != nil {
				return err
			}
		}
	}
	return nil
}
