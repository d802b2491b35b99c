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
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/odata"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	maxPageSize          = 1000
	maxNodeCountPageSize = 10
	// maxExamined bounds the work for one filtered page. It is generous, since some clients mistake a short page for the last.
	maxExamined = 100_000
	// maxPageBytes ends a page early. An array's template is stored once, but a reply repeats it in each of its tasks.
	maxPageBytes = 16 << 20
)

// list answers with one page. The cursor is the last id, so pages stay right while items come and go.
// The finish functions run only on the items that have passed the filter.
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
	present, err := presenter(c, finish)
	if err != nil {
		return err
	}
	items, cursor, err := fillPage(page, idOf, withoutSecrets(c, fetch), passes)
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
		shown, err := present(&items[i])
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

// withoutSecrets hides secrets before $filter sees them, since a filter could guess one letter by letter.
func withoutSecrets[T any](c *call, fetch func(batch.Page) ([]T, error)) func(batch.Page) ([]T, error) {
	return func(page batch.Page) ([]T, error) {
		items, err := fetch(page)
		return access.WithoutSecrets(c.principal.Role, items), err
	}
}

func (c *call) nextLink(cursor string) string {
	query := c.r.URL.Query()
	query.Set("$skiptoken", cursor)
	// Not every client reads "+" as a space when it signs the link.
	rawQuery := strings.ReplaceAll(query.Encode(), "+", "%20")
	next := url.URL{Scheme: c.r.Header.Get(wire.SchemeHeader), Host: c.r.Host, Path: c.r.URL.Path, RawQuery: rawQuery}
	return next.String()
}

// fillPage collects a page of the items that pass the filter. It returns the next page's cursor, or "" if there are no more.
func fillPage[T any](
	page batch.Page, idOf func(T) string, fetch func(batch.Page) ([]T, error), passes func(*T) bool,
) (found []T, cursor string, err error) {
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
		examined += len(items)
		if len(items) < chunk.Size {
			return found, "", nil
		}
	}
	return found, chunk.After, nil
}

// fromState adapts a listing method of the rules to the fetch function that list takes.
func fromState[ID, T any](c *call, owner ID, method func(operations, ID, batch.Page) ([]T, error)) func(batch.Page) ([]T, error) {
	return func(page batch.Page) ([]T, error) {
		return engine.Get(c.r.Context(), rules(c.engine), func(s operations) ([]T, error) { return method(s, owner, page) })
	}
}
