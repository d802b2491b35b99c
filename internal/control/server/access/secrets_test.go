package access

import (
	"fmt"
	"reflect"
	"regexp"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/mask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/fields"
)

// soundsSecret matches the path of a field whose name suggests a secret.
var soundsSecret = regexp.MustCompile(`(Key|Token|Password|Secret|Credential|Content|Options|Keys\.\w+|(Environment|Headers)\w*\.Value)$`)

func checkHidden[T any](t *testing.T, samples fields.Samples, public fields.Exceptions) {
	t.Helper()
	original := fields.Filled[T](samples)
	for path, values := range fields.Values(WithoutSecrets(wire.Viewer, original)) {
		text, isText := values[0].(string)
		if isText && text != "" && text != mask.Replacement && soundsSecret.MatchString(path) && !public.Covers(path) {
			t.Errorf("a viewer reads %s of a %T. Hide it in secrets.go, or say here why it is no secret.", path, *original)
		}
	}
	if !reflect.DeepEqual(original, fields.Filled[T](samples)) {
		t.Errorf("hiding the secrets of a %T has changed the original", *original)
	}
}

func TestAViewerReadsNoFieldThatSoundsLikeASecret(t *testing.T) {
	checkHidden[wire.Task](t, nil, nil)
	checkHidden[wire.Array](t, nil, nil)
	checkHidden[wire.Node](t, nil, nil)
	checkHidden[wire.Hub](t, nil, nil)
	checkHidden[wire.Account](t, nil, nil)
	checkHidden[wire.Failover](t, nil, nil)
	checkHidden[wire.Storage](t, nil, nil)
	checkHidden[catalog.Declaration](t, nil, nil)
}

func TestTheSignatureOfAURLIsHiddenInAnyText(t *testing.T) {
	for _, form := range []string{
		"curl 'http://host/a?sv=1&sig=%s&se=2'", "http://host/a?X-Amz-Signature=%s", "get http://host/a?x=1&X-Goog-Signature=%s failed",
	} {
		text := fmt.Sprintf(form, "a%2Bb=")
		if got := WithoutSecrets(wire.Viewer, map[string]any{"a": []string{text}}); fmt.Sprint(got["a"]) != "["+fmt.Sprintf(form, mask.Replacement)+"]" {
			t.Errorf("a viewer reads %v", got)
		}
		if got := WithoutSecrets(wire.Submitter, text); got != text {
			t.Errorf("a submitter reads %s", got)
		}
	}
	file := WithoutSecrets(wire.Viewer, wire.ResourceFile{HTTPURL: "http://login@host/a@b?any=thing"})
	if file.HTTPURL != "http://***@host/a@b?***" {
		t.Errorf("a viewer reads %s", file.HTTPURL)
	}
}
