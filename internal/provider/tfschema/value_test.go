package tfschema_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

var (
	mode  = tfschema.OneOf("Pack", "Spread")
	table = tfschema.Attributes{
		"id":    {Type: types.StringType, Computed: true},
		"mode":  {Type: types.StringType, Spelling: mode},
		"count": {Type: types.Int64Type, APIProperty: "nodeCount"},
		"names": {Type: tfschema.StringSet, Spelling: tfschema.AnyCase},
		"zones": {Type: tfschema.StringList, KeepEmpty: true},
		"input": {Type: types.StringType, Spelling: tfschema.AnyJSON},
		"modes": {Type: tfschema.StringMap, Spelling: mode},
		"sizes": {MapNested: tfschema.Attributes{"mode": {Type: types.StringType, Spelling: mode}}},
		"files": {ListNested: tfschema.Attributes{"path": {Type: types.StringType, AlwaysEqual: true}, "size": {Type: types.Int64Type}}},
		"login": {SingleNested: tfschema.Attributes{"token": {Type: types.StringType, APIProperty: "auth.token"}}.WithWriteOnly("token")},
		"level": {Type: types.StringType, Default: "none"},
		"limits": {NullIsZero: true, SingleNested: tfschema.Attributes{
			"gpus": {Type: types.Int64Type, NullIsZero: true}, "user": {Type: types.StringType},
		}},
		"user": {SingleNested: tfschema.Attributes{
			"name": {Type: types.StringType, RequiredWithout: "number"}, "number": {Type: types.Int64Type},
		}},
		"logins": {ListNested: tfschema.Attributes{
			"user":             {Type: types.StringType, RequiredWith: "password"},
			"password":         {Type: types.StringType, WriteOnly: true},
			"password_version": {Type: types.Int64Type},
		}},
	}
)

// object reads a value of the table from JSON.
func object(t *testing.T, text string) tftypes.Value {
	t.Helper()
	v, err := tftypes.ValueFromJSONWithOpts([]byte(text), table.ObjectType().TerraformType(t.Context()), tftypes.ValueFromJSONOpts{})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestValuesAreEqualWhereTheyMeanTheSame(t *testing.T) {
	t.Parallel()
	whole := tfschema.Attribute{SingleNested: table}
	for pair, want := range map[[2]string]bool{
		{`{"mode": "pack"}`, `{"mode": "Pack"}`}:                             true,
		{`{"mode": "pack"}`, `{"mode": "Spread"}`}:                           false,
		{`{"id": "a"}`, `{"id": "A"}`}:                                       false,
		{`{"count": 0}`, `{}`}:                                               false,
		{`{"names": ["a", "B"]}`, `{"names": ["b", "A"]}`}:                   true,
		{`{"names": [], "modes": {"a": null}, "id": ""}`, `{}`}:              true,
		{`{"zones": []}`, `{}`}:                                              false,
		{`{"zones": ["1", "2"]}`, `{"zones": ["2", "1"]}`}:                   false,
		{`{"input": "[1.50, 1e2]"}`, `{"input": "[1.5,100]"}`}:               true,
		{`{"input": "9007199254740993"}`, `{"input": "9007199254740992"}`}:   false,
		{`{"files": [{"path": "a"}]}`, `{"files": [{"path": "b"}]}`}:         true,
		{`{"files": [{"size": 1}]}`, `{"files": [{"size": 2}]}`}:             false,
		{`{"login": {"token_wo": "a"}}`, `{"login": {"token_wo": "other"}}`}: true,
		{`{"level": "none"}`, `{}`}:                                          true,
		{`{"level": "some"}`, `{}`}:                                          false,
		{`{"limits": {"gpus": 0}}`, `{}`}:                                    true,
		{`{"limits": {"gpus": 1}}`, `{}`}:                                    false,
		{`{"login": {}}`, `{}`}:                                              false,
	} {
		if got := whole.SemanticEquals(object(t, pair[0]), object(t, pair[1])); got != want {
			t.Errorf("%s equals %s: got %t", pair[0], pair[1], got)
		}
	}
	if unknown := tftypes.NewValue(tftypes.String, tftypes.UnknownValue); table["mode"].SemanticEquals(unknown, unknown) {
		t.Error("an unknown equals itself")
	}
}

func TestAModelHoldsNormalSpellingsAndZeroForWhatIsNullOrUnknown(t *testing.T) {
	t.Parallel()
	type model struct {
		Mode  string   `tfsdk:"mode"`
		Input string   `tfsdk:"input"`
		Names []string `tfsdk:"names"`
		Zones []string `tfsdk:"zones"`
	}
	report := tfschema.Reporter{Diagnostics: &diag.Diagnostics{}, Attributes: tfschema.Attributes{
		"mode": table["mode"], "input": table["input"], "names": table["names"], "zones": table["zones"],
	}}
	config := object(t, `{"id": "kept", "mode": "pack", "names": [null], "zones": []}`)
	fields := tfschema.Fields(config)
	fields["input"] = tftypes.NewValue(tftypes.String, tftypes.UnknownValue)
	config = tftypes.NewValue(config.Type(), fields)

	m := tfschema.Decode[model](report, config)
	if !reflect.DeepEqual(*m, model{Mode: "Pack", Zones: []string{}}) {
		t.Errorf("decoded %#v", *m)
	}
	if got := tfschema.Encode(report, m, config); !got.Equal(object(t, `{"id": "kept", "mode": "Pack", "zones": []}`)) {
		t.Errorf("encoded %s", got)
	}
	if err := tfschema.FirstError(*report.Diagnostics); err != nil {
		t.Error(err)
	}
}

func TestValidationNamesTheAttributeAtAnyDepth(t *testing.T) {
	t.Parallel()
	for config, want := range map[string][]string{
		`{"mode": "pack", "login": {"token_wo": "a", "token_wo_version": 1}}`: nil,

		`{}`:                                {"Missing mode or count"},
		`{"mode": "Pack", "count": 1}`:      {"Invalid count"},
		`{"mode": "heap", "input": "{"}`:    {"Invalid input", "Invalid mode"},
		`{"count": 1.5}`:                    {"Invalid count"},
		`{"count": 1, "modes": {"a": "x"}}`: {"Invalid modes"},

		`{"count": 1, "files": [{"size": 1e30}]}`:     {"Invalid files.size"},
		`{"count": 1, "sizes": {"a": {"mode": "x"}}}`: {"Invalid sizes.mode"},
		`{"count": 1, "login": {"token_wo": "a"}}`:    {"Invalid login.token_wo"},

		`{"count": 1, "user": {"number": 1}, "logins": [null, {"user": "a", "password": "b"}]}`: nil,

		`{"count": 1, "user": {}}`:                          {"Missing user.name"},
		`{"count": 1, "logins": [{"password": "b"}]}`:       {"Missing logins.user"},
		`{"count": 1, "logins": [{"password_version": 1}]}`: {"Invalid logins.password"},
	} {
		report, v := tfschema.Reporter{Diagnostics: &diag.Diagnostics{}, Attributes: table}, object(t, config)
		if valid := report.ValidateValues(v); valid == report.HasError() {
			t.Errorf("%s: ValidateValues gives %t", config, valid)
		}
		report.ValidateExactlyOneOf(v, []string{"mode", "count"})
		report.ValidateWriteOnly(v)
		var got []string
		for _, d := range report.Errors() {
			got = append(got, d.Summary())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", config, got, want)
		}
	}
}

func TestWriteOnlyValuesComeFromTheConfigurationAndLeaveTheState(t *testing.T) {
	t.Parallel()
	plan, config := object(t, `{"id": "a", "login": {}}`), object(t, `{"login": {"token_wo": "secret"}}`)
	full := table.WithWriteOnlyValues(plan, config)
	if !full.Equal(object(t, `{"id": "a", "login": {"token_wo": "secret"}}`)) || !table.WithoutWriteOnlyValues(full).Equal(plan) {
		t.Errorf("got %s, and without them %s", full, table.WithoutWriteOnlyValues(full))
	}
}

func TestEachElementOfAListGetsItsOwnWriteOnlyValue(t *testing.T) {
	t.Parallel()
	plan := object(t, `{"logins": [{"user": "a"}, {"user": "b"}, null]}`)
	full := table.WithWriteOnlyValues(plan, object(t, `{"logins": [null, {"user": "a", "password": "1"}, {"user": "b", "password": "2"}]}`))
	want := object(t, `{"logins": [{"user": "a", "password": "1"}, {"user": "b", "password": "2"}, null]}`)
	if !full.Equal(want) || !table.WithoutWriteOnlyValues(full).Equal(plan) {
		t.Errorf("got %s, and without them %s", full, table.WithoutWriteOnlyValues(full))
	}
}

func TestAPropertyOfTheAPILeadsToItsArgument(t *testing.T) {
	t.Parallel()
	for property, want := range map[string]string{
		"nodeCount": "count", "auth.token": "login.token", "mode": "mode", "user.name": "user.name", "id": "", "other": "", "": "",
	} {
		if got := table.PathOf(property); got != want {
			t.Errorf("%q: got %q, want %q", property, got, want)
		}
	}
}
