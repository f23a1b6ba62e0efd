package jsonenc

import (
	"encoding/json/v2"
	"testing"

	"github.com/throng/throng/internal/cursor"
	"github.com/throng/throng/wire"
)

func TestPageEqualsMarshaledPage(t *testing.T) {
	type item struct {
		ID    string    `json:"id"`
		Count int64     `json:"count"`
		Score float64   `json:"score"`
		Name  string    `json:"name,omitzero"`
		Data  wire.Data `json:"data,omitzero"`
	}
	items := []item{{"[", -1, 0.5, "\"é\n{", wire.Data(`{"a":[]}`)}, {ID: "{"}, {ID: "c"}}
	for itemCount := range len(items) + 1 {
		page := wire.Page[item]{Items: items[:itemCount]}
		hasMore := itemCount == 2
		if hasMore {
			page.Next = cursor.Encode("kind", "text", 1, -2)
		}
		var e Encoder
		e.WriteRaw("{")
		e.BeginItems()
		for _, item := range page.Items {
			e.BeginItem()
			e.WriteStringBytes(`{"id":`, []byte(item.ID))
			e.WriteInt(`,"count":`, item.Count)
			e.WriteFloat(`,"score":`, item.Score, 'g')
			e.WriteOptionalString(`,"name":`, item.Name)
			e.WriteOptionalRaw(`,"data":`, string(item.Data))
			e.WriteRaw("}")
		}
		e.EndItems(hasMore, "kind", "text", 1, -2)
		e.WriteRaw("}")
		if expected, err := json.Marshal(page); err != nil || string(e.Buffer) != string(expected) {
			t.Errorf("expected %s (error %v), got %s", expected, err, e.Buffer)
		}
	}
}
