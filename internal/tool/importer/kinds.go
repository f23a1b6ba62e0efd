package importer

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/throng/throng/internal/domain/feed"
	"github.com/throng/throng/internal/tool/importer/cell"
	"github.com/throng/throng/wire"
)

// kind describes one importable entity type.
type kind struct {
	fields []field
	// parseItem converts the parser's current row to a batch item. It reports errors with rowParser.setError.
	parseItem  func(*rowParser) any
	timeField  string // "" for places
	isEdgeList bool
	hasData    bool // unbound columns are stored in the data field
}

// field is a field of the API that a column can supply.
type field struct {
	name           string
	aliases        string // other column names, separated by spaces, in order of preference
	isRequired     bool
	edgeListColumn string
}

const timeAliases = "created_at datetime date_time timestamp time date 일시 날짜"

var kindsByName = map[string]*kind{
	"follows": followKind, "posts": postKind, "likes": likeKind, "places": placeKind, "events": eventKind,
}

var followKind = &kind{
	timeField: "at", isEdgeList: true,
	fields: []field{
		{name: "user", isRequired: true, edgeListColumn: "1",
			aliases: "follower follower_id user_id source src from from_id from_node_id"},
		{name: "target", isRequired: true, edgeListColumn: "2",
			aliases: "followee followee_id following following_id followed followed_id follows target_id dst to to_id to_node_id"},
		{name: "at", aliases: "since followed_at " + timeAliases},
	},
	parseItem: func(p *rowParser) any {
		item := &wire.RelationItem{User: p.parseID("user"), Target: p.parseID("target"), At: p.parsePastTime("at")}
		p.setError(feed.ValidateRelation(feed.Follow, item))
		return item
	},
}

var likeKind = &kind{
	timeField: "at",
	fields: []field{
		{name: "post", isRequired: true, aliases: "post_id"},
		{name: "user", isRequired: true, aliases: "user_id username liked_by"},
		{name: "at", aliases: "since liked_at " + timeAliases},
	},
	parseItem: func(p *rowParser) any {
		return &wire.LikeItem{Post: p.parseID("post"), User: p.parseID("user"), At: p.parsePastTime("at")}
	},
}

var postKind = &kind{
	timeField: "created_at", hasData: true,
	fields: []field{
		{name: "id", aliases: "post_id"},
		{name: "author", isRequired: true, aliases: "author_id user user_id username 작성자"},
		{name: "text", aliases: "content body message 내용"},
		{name: "created_at", aliases: "at created posted_at published_at 작성일 " + timeAliases},
		{name: "reply_to", aliases: "in_reply_to parent_id"},
		{name: "repost_of"},
		{name: "story"},
		{name: "data"},
	},
	parseItem: func(p *rowParser) any {
		post := &wire.NewPost{ID: p.parseOptionalID("id"), Author: p.parseID("author"), Text: p.parseScalar("text")}
		p.setError(feed.ValidatePostText(post.Text))
		post.CreatedAt = p.parsePastTime("created_at")
		post.ReplyTo, post.RepostOf = p.parseOptionalID("reply_to"), p.parseOptionalID("repost_of")
		post.Story, _ = p.parseCell("story", cell.ParseBool)
		post.Data = p.parseData()
		if post.ID == nil {
			createdAt := ""
			if post.CreatedAt != nil {
				createdAt = post.CreatedAt.Format(time.RFC3339Nano)
			}
			post.ID = new(p.deriveContentID(post.Author, post.Text, createdAt,
				p.getValue("reply_to").Text, p.getValue("repost_of").Text, strconv.FormatBool(post.Story)))
		}
		return post
	},
}

var placeKind = &kind{
	hasData: true,
	fields: []field{
		{name: "id", aliases: "place_id 상가업소번호"},
		{name: "name", aliases: "title place_name 상호명 상호 이름 명칭 시설명 도서관명"},
		{name: "lat", isRequired: true, aliases: "latitude 위도 y"},
		{name: "lon", isRequired: true, aliases: "longitude lng long 경도 x"},
		{name: "categories", aliases: "category amenity 카테고리 업종"},
		{name: "hours", aliases: "opening_hours 영업시간"},
		{name: "time_zone", aliases: "tz"},
		{name: "holidays"},
		{name: "data"},
	},
	parseItem: func(p *rowParser) any {
		lat, lon := p.parseDegrees("lat"), p.parseDegrees("lon")
		place := &wire.PlaceItem{PlaceBody: wire.PlaceBody{
			Name: p.parseScalar("name"), Lat: &lat, Lon: &lon, Categories: p.parseList("categories"),
			Hours: p.getValue("hours").Text, TimeZone: p.getValue("time_zone").Text, Data: p.parseData(),
		}}
		place.Holidays = *cmp.Or(p.parseOptionalID("holidays"), new(""))
		place.ID = *cmp.Or(p.parseOptionalID("id"), new(""))
		if place.ID == "" {
			formatE7 := func(degrees float64) string { return strconv.FormatInt(int64(math.Round(degrees*1e7)), 10) }
			place.ID = p.deriveContentID(place.Name, formatE7(lat), formatE7(lon),
				strings.Join(place.Categories, "\x00"), place.Hours, place.TimeZone, place.Holidays)
		}
		p.validatePlace(place) // after deriveContentID, which must hash the uncorrected fields
		return place
	},
}

var eventKind = &kind{
	timeField: "at",
	fields: []field{
		{name: "item", isRequired: true, aliases: "item_id product_id sku product item_name product_name 상품명 메뉴"},
		{name: "kind", isRequired: true, aliases: "event event_type action type"},
		{name: "count", aliases: "quantity qty 수량"},
		{name: "at", aliases: timeAliases},
		{name: "group", aliases: "store_id store 매장"},
	},
	parseItem: func(p *rowParser) any {
		event := &wire.Event{
			Item: p.parseID("item"), Kind: p.parseID("kind"), At: p.parseTime("at"), Group: p.parseOptionalID("group"),
		}
		count, ok := p.parseCell("count", func(text string) (int64, error) { return cell.ParseInt(text, p.decimalMark) })
		if ok && count != 1 {
			event.Count = new(count)
		}
		if event.At == nil && p.file.IsTable && p.binding.findSource("at") != nil {
			p.setError(errors.New("at is empty, so the event would count today; fill it in"))
		}
		return event
	},
}
