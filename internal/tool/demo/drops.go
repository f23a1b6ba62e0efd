package demo

import (
	"context"
	"time"

	"github.com/throng/throng/wire"
)

const openDropID = "free-coffee"

func (s *Simulation) addDrops(ctx context.Context, now time.Time) error {
	// The console offers its load simulation only for a drop with this flag.
	practiceData := encodeData(object{"practice": true})
	tomorrow := now.Add(25 * time.Hour).Truncate(time.Hour)
	for i, drop := range []struct {
		id     string
		claims int
		wire.NewDrop
	}{
		{openDropID, 46, wire.NewDrop{Title: "Free flat white", Quantity: new(int64(200)), HoldSeconds: new(int64(600)), Waitlist: true}},
		{"last-buns", 52, wire.NewDrop{Title: "Half-price cardamom buns", Quantity: new(int64(40)), Waitlist: true}},
		{"tasting", 0, wire.NewDrop{Title: "A seat at the tasting", Quantity: new(int64(12)), OpensAt: &tomorrow}},
	} {
		drop.Place, drop.Data = &s.cafes[i].id, practiceData
		if _, err := s.client.PutDrop(ctx, drop.id, drop.NewDrop); err != nil {
			return err
		}
		for position, userIndex := range s.random.Perm(len(s.userIDs))[:drop.claims] {
			if err := s.claimDrop(ctx, drop.id, s.userIDs[userIndex], position < 30 && s.randomBool(0.7)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Simulation) claimDrop(ctx context.Context, drop, user string, redeem bool) error {
	claim, err := s.client.Claim(ctx, drop, user)
	if err == nil && redeem && claim.State == wire.ClaimHeld {
		_, err = s.client.Redeem(ctx, drop, wire.Redemption{Code: &claim.Code, Reference: s.newID("order")})
	}
	return err
}

// restockDrop raises the quantity of openDropID after a sell-out, so that a long-running demo still has an open drop.
func (s *Simulation) restockDrop(ctx context.Context) error {
	drop, err := s.client.Drop(ctx, openDropID)
	if err == nil && drop.Remaining == 0 {
		_, err = s.client.EditDrop(ctx, openDropID, wire.DropPatch{Quantity: wire.Set(drop.Quantity + drop.Waiting + 100)})
	}
	return err
}
