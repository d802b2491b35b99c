package dashboard

import (
	"strings"
	"testing"
	"time"
)

func TestAPassHoldsOnlyForItsTokenAndItsTime(t *testing.T) {
	now := time.Unix(1000, 0)
	pass := signPass("token", 2000)
	if !validPass(pass, "token", now) || validPass(pass, "other", now) || validPass(pass, "token", time.Unix(2000, 0)) {
		t.Errorf("pass %s is not bound to both", pass)
	}
	for _, bad := range []string{"", "token", "2000", "2000.", strings.Replace(pass, "2000", "3000", 1)} {
		if validPass(bad, "token", now) {
			t.Errorf("%q passes", bad)
		}
	}
}
