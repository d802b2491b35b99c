package tfschema_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type (
	label     string
	partModel struct {
		Size *int64 `tfsdk:"size"`
	}
	sharedModel struct {
		Label label `tfsdk:"label"`
	}
	wholeModel struct {
		sharedModel
		Share float64              `tfsdk:"share"`
		On    *bool                `tfsdk:"on"`
		Grid  map[string][]string  `tfsdk:"grid"`
		Part  *partModel           `tfsdk:"part"`
		Parts []partModel          `tfsdk:"parts"`
		Named map[string]partModel `tfsdk:"named"`
	}
)

var (
	part  = tfschema.Attributes{"size": {Type: types.Int64Type}}
	whole = tfschema.Attributes{
		"label": {Type: types.StringType}, "share": {Type: types.Float64Type}, "on": {Type: types.BoolType},
		"grid": {Type: types.MapType{ElemType: tfschema.StringList}},
		"part": {SingleNested: part}, "parts": {ListNested: part}, "named": {MapNested: part},
	}
)

func wholeOf(t *testing.T, text string) tftypes.Value {
	t.Helper()
	v, err := tftypes.ValueFromJSONWithOpts([]byte(text), whole.ObjectType().TerraformType(t.Context()), tftypes.ValueFromJSONOpts{})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestEveryShapeGoesToAModelAndBack(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]wholeModel{
		`{"share": 0}`: {},
		`{"label": "a", "share": 0.5, "on": false, "grid": {"x": ["1"], "y": []}, "part": {}, "parts": [{"size": 0}],
		  "named": {"a": {"size": 9007199254740993}, "b": {}}}`: {
			sharedModel{"a"}, 0.5, new(false), map[string][]string{"x": {"1"}, "y": {}}, &partModel{}, []partModel{{new(int64(0))}},
			map[string]partModel{"a": {new(int64(9007199254740993))}, "b": {}},
		},
	} {
		report, v := tfschema.Reporter{Diagnostics: &diag.Diagnostics{}, Attributes: whole}, wholeOf(t, text)
		got := tfschema.Decode[wholeModel](report, v)
		if back := tfschema.Encode(report, got, wholeOf(t, `{}`)); !reflect.DeepEqual(*got, want) || !back.Equal(v) || report.HasError() {
			t.Errorf("%s gives %+v, and that %s (%v)", text, *got, back, report.Errors())
		}
	}
}

func TestAModelThatDoesNotFitIsAnError(t *testing.T) {
	t.Parallel()
	for want, convert := range map[string]func(tfschema.Reporter){
		"size: 1.5 is not a whole number": func(r tfschema.Reporter) { tfschema.Decode[wholeModel](r, wholeOf(t, `{"part": {"size": 1.5}}`)) },
		"or is out of range":              func(r tfschema.Reporter) { tfschema.Decode[wholeModel](r, wholeOf(t, `{"part": {"size": 1e30}}`)) },
		`partModel are ["size"], and the`: func(r tfschema.Reporter) { tfschema.Decode[partModel](r, wholeOf(t, `{}`)) },
		"tfschema_test.label cannot hold": func(r tfschema.Reporter) {
			r.Attributes = tfschema.Attributes{"label": {Type: types.BoolType}}
			tfschema.Encode(r, &sharedModel{}, r.Attributes.NullFields(t.Context()))
		},
	} {
		report := tfschema.Reporter{Diagnostics: &diag.Diagnostics{}, Attributes: whole}
		convert(report)
		if got := fmt.Sprint(tfschema.FirstError(*report.Diagnostics)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLongCollectionsFoldToStandInsThatAreEqualAsTheyAre(t *testing.T) {
	t.Parallel()
	ctx, many := tfschema.WithFolding(t.Context()), strings.Repeat(`"a", `, 200)
	with := func(last string) tftypes.Value {
		return object(t, `{"modes": {"": "short"}, "zones": [`+many+last+`]}`)
	}
	first, same, other := with(`""`), with(`""`), with(`null`)
	tfschema.Fold(ctx, &first, &same, &other)
	if zones := tfschema.As[[]tftypes.Value](tfschema.ValueAt(first, "zones")); len(zones) != 1 || !first.Equal(same) || first.Equal(other) {
		t.Errorf("folded to %s, %s and %s", first, same, other)
	}
	tfschema.Unfold(ctx, &first, &other)
	if !first.Equal(with(`""`)) || !other.Equal(with(`null`)) {
		t.Errorf("unfolded to %s and %s", first, other)
	}
}
