package dashboard

import (
	"strings"
	"testing"
)

func TestAPassIsBoundToTheEnginesTokenAndToAllThatItSays(t *testing.T) {
	for _, want := range []pass{{expires: 2000}, {expires: 2000, name: "ann.lee@lab", created: 77}} {
		signed := want.sign("token")
		if got, genuine := parsePass(signed, "token"); !genuine || got != want {
			t.Errorf("%s reads as %+v, %t", signed, got, genuine)
		}
		if _, genuine := parsePass(signed, "other"); genuine {
			t.Errorf("%s passes with another token", signed)
		}
		for _, bad := range []string{
			"", ".", "token", "2000", "2000.", "0" + signed, strings.Replace(signed, "2000", "3000", 1),
			strings.Replace(signed, "~77~", "~78~", 1), strings.Replace(signed, "~ann", "~bob", 1), strings.Replace(signed, "~77~ann.lee@lab", "", 1),
		} {
			if _, genuine := parsePass(bad, "token"); genuine && bad != signed {
				t.Errorf("%q passes", bad)
			}
		}
	}
}
