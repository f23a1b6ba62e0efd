// Package exporter writes the data of a running server in formats that package importer reads.
package exporter

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/tool/importer/cell"
	"github.com/throng/throng/wire"
)

// Options configures one export.
type Options struct {
	// Kind is follows, posts, likes, places or events.
	Kind    string
	Ranking string
	// CSV selects CSV instead of JSON Lines.
	CSV bool
	// OnProgress, if set, is called after each page with the number of rows so far.
	OnProgress func(rowCount int)
}

// Run writes all items of o.Kind to w, and returns the row count.
func Run(ctx context.Context, c *client.Client, w io.Writer, o Options) (int, error) {
	switch o.Kind {
	case "follows":
		return writePages(ctx, w, o, c.AllFollows(), "user target at", func(f wire.RelationItem) (any, []string) {
			return f, []string{cell.Escape(f.User), cell.Escape(f.Target), formatTime(f.At)}
		})
	case "likes":
		return writePages(ctx, w, o, c.AllLikes(), "post user at", func(l wire.LikeItem) (any, []string) {
			return l, []string{cell.Escape(l.Post), cell.Escape(l.User), formatTime(l.At)}
		})
	case "posts":
		return writePages(ctx, w, o, c.AllPosts(), "id author text created_at reply_to repost_of story data", toPostRow)
	case "places":
		return writePages(ctx, w, o, c.Places(), "id name lat lon categories hours time_zone holidays data", toPlaceRow)
	case "events":
		return writePages(ctx, w, o, c.DailyCounts(o.Ranking), "item kind count at group", toEventRow)
	}
	return 0, fmt.Errorf("%q cannot be exported; specify follows, posts, likes, places or events", o.Kind)
}

const pageSize = 1000

// writePages writes each item as the JSON value or the CSV cells that toRow returns. It fetches the next page while it
// writes the current one.
func writePages[T any](
	ctx context.Context, w io.Writer, o Options, list *client.Pager[T], header string, toRow func(T) (any, []string),
) (rowCount int, err error) {
	csvWriter, jsonEncoder := csv.NewWriter(w), jsontext.NewEncoder(w)
	if o.CSV {
		_ = csvWriter.Write(strings.Fields(header)) // buffered, so csvWriter.Error reports a failure
	}
	writeItems := func(items []T) (err error) {
		for i := 0; err == nil && i < len(items); i++ {
			value, cells := toRow(items[i])
			if o.CSV {
				err = csvWriter.Write(cells)
			} else {
				err = json.MarshalEncode(jsonEncoder, value)
			}
		}
		return err
	}
	page, err := list.Page(ctx, "", pageSize)
	for hasMore := true; hasMore && err == nil; {
		var writer errgroup.Group
		items := page.Items
		writer.Go(func() error { return writeItems(items) })
		hasMore = page.Next != ""
		if hasMore {
			page, err = list.Page(ctx, page.Next, pageSize)
		}
		err = cmp.Or(writer.Wait(), err)
		rowCount += len(items)
		if o.OnProgress != nil {
			o.OnProgress(rowCount)
		}
	}
	csvWriter.Flush()
	return rowCount, cmp.Or(err, csvWriter.Error())
}

func toPostRow(p wire.Post) (any, []string) {
	post := wire.NewPost{ID: &p.ID, Author: p.Author, Text: p.Text, Data: p.Data, CreatedAt: &p.CreatedAt, Story: p.Story}
	story := ""
	switch {
	case p.ReplyTo != "":
		post.ReplyTo = &p.ReplyTo
	case p.RepostOf != "":
		post.RepostOf = &p.RepostOf
	case p.Story:
		story = "true"
	}
	return post, []string{
		cell.Escape(p.ID), cell.Escape(p.Author), cell.Escape(p.Text), formatTime(&p.CreatedAt),
		cell.Escape(p.ReplyTo), cell.Escape(p.RepostOf), story, string(p.Data),
	}
}

func toPlaceRow(p wire.Place) (any, []string) {
	place := wire.PlaceItem{ID: p.ID, PlaceBody: wire.PlaceBody{
		Name: p.Name, Lat: &p.Lat, Lon: &p.Lon, Categories: p.Categories,
		Hours: p.Hours, TimeZone: p.TimeZone, Holidays: p.Holidays, Data: p.Data,
	}}
	return place, []string{
		cell.Escape(p.ID), cell.Escape(p.Name), strconv.FormatFloat(p.Lat, 'f', -1, 64), strconv.FormatFloat(p.Lon, 'f', -1, 64),
		formatList(p.Categories), cell.Escape(p.Hours), p.TimeZone, cell.Escape(p.Holidays), string(p.Data),
	}
}

func toEventRow(e wire.Event) (any, []string) {
	count, group := *cmp.Or(e.Count, new(int64(1))), *cmp.Or(e.Group, new(""))
	return e, []string{cell.Escape(e.Item), cell.Escape(e.Kind), strconv.FormatInt(count, 10), formatTime(e.At), cell.Escape(group)}
}

func formatTime(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

// formatList joins list with semicolons, or returns a JSON array if the importer's split would not restore it.
func formatList(list []string) string {
	needsJSON := func(text string) bool {
		return strings.ContainsAny(text, ";[") || text != strings.TrimSpace(text) || text != cell.Escape(text)
	}
	if slices.ContainsFunc(list, needsJSON) {
		array, _ := json.Marshal(list)
		return string(array)
	}
	return strings.Join(list, ";")
}
