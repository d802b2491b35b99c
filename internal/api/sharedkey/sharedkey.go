// Package sharedkey makes and checks Batch's request signatures.
package sharedkey

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

var signedHeaders = []string{
	"Content-Encoding", "Content-Language", "Content-Length", "Content-MD5", "Content-Type", "Date",
	"If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range",
}

// Sign dates and signs a request that is about to be sent.
func Sign(r *http.Request, account, key string, now time.Time) {
	r.Header.Set("ocp-date", now.UTC().Format(http.TimeFormat))
	// Go sends this header by its own rule, whatever is set here.
	r.Header.Del("Content-Length")
	if r.ContentLength > 0 || slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, r.Method) {
		r.Header.Set("Content-Length", strconv.FormatInt(r.ContentLength, 10))
	}
	r.Header.Set("Authorization", "SharedKey "+account+":"+sign(key, textToSign(r, account, true)))
}

// SignedWith reports whether one of the keys made the signature.
func SignedWith(r *http.Request, account, signature string, keys ...string) bool {
	// Clients differ on whether a parameter with no value is signed.
	for _, withEmpty := range []bool{true, false} {
		text := textToSign(r, account, withEmpty)
		for _, key := range keys {
			if hmac.Equal([]byte(signature), []byte(sign(key, text))) {
				return true
			}
		}
	}
	return false
}

func sign(key, text string) string {
	secret, _ := base64.StdEncoding.DecodeString(key) // The engine made the key.
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func textToSign(r *http.Request, account string, withEmpty bool) string {
	lines := []string{r.Method}
	for _, name := range signedHeaders {
		lines = append(lines, r.Header.Get(name))
	}
	batchHeaders := map[string]string{}
	for name := range r.Header {
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "ocp-") {
			batchHeaders[lower] = r.Header.Get(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(batchHeaders)) {
		lines = append(lines, name+":"+batchHeaders[name])
	}
	lines = append(lines, "/"+account+r.URL.EscapedPath())
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if value := query.Get(name); value != "" || withEmpty {
			lines = append(lines, name+":"+value)
		}
	}
	return strings.Join(lines, "\n")
}
