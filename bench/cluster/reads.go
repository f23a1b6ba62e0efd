package cluster

import (
	"bytes"
	"fmt"

	"github.com/throng/throng/bench/rig"
)

var readKinds = []struct {
	name string
	path func(i int) string
}{
	{"A timeline page", formatTimelinePath},
	{"The nearest 20 places", func(i int) string {
		return fmt.Sprintf("/v1/nearby?lat=%.3f&lon=%.3f", 37.5+float64(i/30)/300, 127+float64(i%30)/300)
	}},
	{"A user's claim", func(i int) string { return "/v1/drops/noon/claims/" + formatUserID(i) }},
	{"A ranking's top 20", func(int) string { return "/v1/rankings/menu/top?period=all" }},
}

func measureReads(r *rig.Rig) {
	s := newDeployment(r)
	for _, l := range []topology{{nodeCount: 1}, {nodeCount: 3}, {nodeCount: 1, hasDelay: true}} {
		fresh, local := s.startWarmNodes(l), s.startWarmNodes(l, "--reads=local")
		for _, kind := range readKinds {
			for i := range userCount { // warms both sides, too
				a, b := fresh[i%l.nodeCount].Request("GET", kind.path(i), nil), local[i%l.nodeCount].Request("GET", kind.path(i), nil)
				if !bytes.Equal(stripCursors(a), stripCursors(b)) {
					rig.Failf("%s differs between fresh and local reads:\n%s\n%s", kind.path(i), a, b)
				}
			}
			side := func(name string, n nodes) rig.Side {
				return rig.Side{Name: name, Run: func() rig.Measurement {
					return n.runLoad(r, userCount, func(i int) []byte { return rig.FormatRequest("GET", kind.path(i), nil) })
				}}
			}
			r.Compare(fmt.Sprint(kind.name, ": ", l), side("fresh", fresh), side("local", local))
		}
		append(fresh, local...).stop()
	}
}

// stripCursors returns a response without its cursors, which may contain the time of the read.
func stripCursors(response []byte) []byte {
	before, _, _ := bytes.Cut(response, []byte(`"next"`))
	return before
}
