package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/mask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// The engine hides secrets from the lesser roles: it leaves a key empty, and puts mask.Replacement for another value, or for the secret
// part of a URL. Neither may reach a state or an export as if it were the value.

var hiddenText = regexp.MustCompile(strings.ReplaceAll(`^X$|[?=]X|//X@`, "X", regexp.QuoteMeta(mask.Replacement)))

func isHidden(v tftypes.Value) bool {
	return v.Type().Is(tftypes.String) && hiddenText.MatchString(tfschema.As[string](v))
}

func isHiddenKey(a tfschema.Attribute, v tftypes.Value) bool {
	return a.Sensitive && a.ReadOnly() && v.Equal(tftypes.NewValue(tftypes.String, ""))
}

// holdsHidden reports whether anything in a reply may have been hidden.
func holdsHidden(reply any) bool {
	return bytes.Contains(ignoreError(json.Marshal(reply)), []byte(mask.Replacement))
}

// mayStandFor reports whether hiding the secrets of a text could have given the one that is shown.
func mayStandFor(shown, text string) bool {
	parts := mapSlice(strings.Split(shown, mask.Replacement), regexp.QuoteMeta)
	pattern, err := regexp.Compile(`(?s)^` + strings.Join(parts, ".*") + `$`)
	return err == nil && pattern.MatchString(text)
}

// hidingFrom gives the holder of the provider's token if the engine hides some of this type's values from it, and else nil.
func (t *resourceType[M]) hidingFrom(ctx context.Context, c *connection) (*wire.Principal, error) {
	holder, err := c.holder(ctx)
	if err != nil || holder.Role.Includes(t.readsAll()) {
		return nil, err
	}
	return &holder, nil
}

func (t *resourceType[M]) readsAll() wire.Role { return cmp.Or(t.secretsRole, t.role) }

// keepHidden gives an object that was read, with the state's values in place of those that are hidden.
// It fails if the state lacks one, as it does in an import, or once something else has changed the object.
func (t *resourceType[M]) keepHidden(ctx context.Context, c *connection, fresh, prior tftypes.Value) (tftypes.Value, error) {
	holder, err := t.hidingFrom(ctx, c)
	if holder == nil {
		return fresh, err
	}
	var lacking []string
	fields, kept := tfschema.Fields(fresh), false
	for name, a := range t.attributes {
		before := tfschema.ValueAt(prior, name)
		if isHiddenKey(a, fields[name]) {
			fields[name] = before
			continue
		}
		fields[name] = tfschema.ReplaceStrings(name, fields[name], before, func(path string, shown, before tftypes.Value) tftypes.Value {
			switch {
			case !isHidden(shown):
			case tfschema.Present(before) && mayStandFor(strings.TrimSpace(tfschema.As[string](shown)), plainLines(before)):
				kept = true
				return before
			case !a.ReadOnly():
				lacking = append(lacking, path)
			}
			return shown
		})
	}
	if len(lacking) > 0 {
		slices.Sort(lacking)
		const named = 5
		why := fmt.Sprintf("The state of %s lacks a value that the engine hides from this role: %.500s.",
			tfschema.StringAt(fresh, "id"), strings.Join(lacking[:min(len(lacking), named)], ", "))
		return fresh, holder.RequireFor(why, t.readsAll())
	}
	for _, name := range t.fromSecrets {
		if kept {
			fields[name] = tfschema.ValueAt(prior, name)
		}
	}
	return tftypes.NewValue(fresh.Type(), fields), nil
}

// plainLines reads a text of the state without the differences in line ends that the engine's copy does not keep.
func plainLines(v tftypes.Value) string {
	return strings.TrimSpace(anyLines.Normalize(tfschema.As[string](v)))
}

// withHiddenUnknown marks the hidden values of an object as unknown, so that an export makes variables of them.
func withHiddenUnknown(v tftypes.Value) tftypes.Value {
	return ignoreError(tftypes.Transform(v, func(_ *tftypes.AttributePath, inner tftypes.Value) (tftypes.Value, error) {
		if isHidden(inner) {
			return tftypes.NewValue(tftypes.String, tftypes.UnknownValue), nil
		}
		return inner, nil
	}))
}

// withHiddenNull is for an object that has no earlier state to take its hidden values from.
func withHiddenNull(as tfschema.Attributes, v tftypes.Value) tftypes.Value {
	null := tftypes.NewValue(tftypes.String, nil)
	return as.Merge(v, v, func(a tfschema.Attribute, field, _ tftypes.Value) tftypes.Value {
		if isHiddenKey(a, field) {
			return null
		}
		return tfschema.ReplaceStrings("", field, field, func(_ string, shown, _ tftypes.Value) tftypes.Value {
			if tfschema.As[string](shown) == mask.Replacement {
				return null
			}
			return shown
		})
	})
}
