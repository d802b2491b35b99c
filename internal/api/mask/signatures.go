package mask

import (
	"regexp"
	"strings"
)

var signature = regexp.MustCompile(`(?i)([?&](?:sig|(?:x-amz-|x-goog-)?signature|x-amz-security-token)=)[^&\s"']+`)

// Signatures hides the secret part of each URL in a text that Azure, S3 or Google Cloud Storage has signed.
func Signatures(text string) string {
	if !strings.Contains(text, "=") {
		return text
	}
	return signature.ReplaceAllString(text, "${1}"+Replacement)
}
