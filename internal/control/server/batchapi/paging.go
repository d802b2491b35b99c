package batchapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/odata"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	maxPageSize          = 1000
	maxNodeCountPageSize = 10
	// maxExamined bounds the work for one filtered page. It is generous, as careless callers take a short page for the last.
	maxExamined = 100_000
	// maxPageBytes ends a page early. An array's template is stored once, but is in each of its tasks here.
	maxPageBytes = 16 << 20
)

// list answers with one page. The cursor is the last id, so pages stay right while items come and go.
// Each finish completes the items that have passed the filter.
func list[T any](c *call, maxSize int, idOf func(T) string, fetch func(batch.Page) ([]T, error), finish ...func(*T) error) error {
	query := c.r.URL.Query()
	page := batch.Page{After: query.Get("$skiptoken"), Size: maxSize}
	if text := query.Get("maxresults"); text != "" {
		var err error
		if page.Size, err = strconv.Atoi(text); err != nil || page.Size < 1 || page.Size > maxSize {
			return badParameter(wire.OutOfRangeQueryParameterValue, "maxresults", fmt.Sprintf("takes a number from 1 to %d", maxSize))
		}
	}
	passes, err := odata.ParseFilter[T](query.Get("$filter"))
	if err != nil {
		return badParameter(wire.InvalidQueryParameterValue, "$filter", "is not valid: "+err.Error())
	}
	selection, err := selectionOf[T](c)
	if err != nil {
		return err
	}
	items, cursor, err := search(page, idOf, fetch, passes)
	if err != nil {
		return err
	}
	// The items are joined here, since the encoder would scan each a second time.
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	body.WriteString(`{"value":[`)
	for i := range items {
		if body.Len() > maxPageBytes {
			cursor = wire.Fold(idOf(items[i-1]))
			break
		}
		if i == 1 { // The rest are likely to be of the first one's size.
			body.Grow(min(body.Len()*len(items), maxPageBytes))
		}
		if i > 0 {
			body.WriteByte(',')
		}
		shown, err := present(&items[i], selection, finish)
		if err == nil {
			err = encoder.Encode(shown)
		}
		if err != nil {
			return err
		}
		body.Truncate(body.Len() - len("\n"))
	}
	body.WriteByte(']')
	if cursor != "" {
		link, _ := json.Marshal(c.nextLink(cursor)) // A string always encodes.
		body.WriteString(`,"odata.nextLink":` + string(link))
	}
	body.WriteString("}\n")
	httpjson.WriteEncoded(c.w, http.StatusOK, body.Bytes())
	return nil
}

func (c *call) nextLink(cursor string) string {
	query := c.r.URL.Query()
	query.Set("$skiptoken", cursor)
	// Not every client reads a plus as a blank when it signs the link.
	next := url.URL{Scheme: c.r.Header.Get(wire.SchemeHeader), Host: c.r.Host, Path: c.r.URL.Path, RawQuery: strings.ReplaceAll(query.Encode(), "+", "%20")}
	return next.String()
}

// search fills a page with the items that pass, and gives the cursor to go on from unless there are no more.
func search[T any](page batch.Page, idOf func(T) string, fetch func(batch.Page) ([]T, error), passes func(*T) bool) (found []T, cursor string, err error) {
	chunk := batch.Page{After: page.After, Size: page.Size + 1}
	for examined := 0; examined < maxExamined; chunk.Size = min(maxPageSize, maxExamined-examined) {
		items, err := fetch(chunk)
		if err != nil {
			return nil, "", err
		}
		found = slices.Grow(found, min(len(items), page.Size-len(found)))
		for i := range items {
			if !passes(&items[i]) {
				continue
			}
			if len(found) == page.Size && i == 0 {
				return found, chunk.After, nil
			} else if len(found) == page.Size {
				return found, wire.Fold(idOf(items[i-1])), nil
			}
			found = append(found, items[i])
		}
		if len(items) > 0 {
			chunk.After = wire.Fold(idOf(items[len(items)-1]))
		}
		if examined += len(items); len(items) < chunk.Size {
			return found, "", nil
		}
	}
	return found, chunk.After, nil
}

// fromState makes a list method of the State into a fetch.
func fromState[ID, T any](c *call, owner ID, method func(operations, ID, batch.Page) ([]T, error)) func(batch.Page) ([]T, error) {
	return func(page batch.Page) ([]T, error) {
		return engine.Get(c.r.Context(), rules(c.engine), func(s operations) ([]T, error) { return method(s, owner, page) })
	}
}
