package wire

import (
	"crypto/sha256"
	"encoding/binary"
)

// Fingerprint stands for the names and contents of a set of files. It is the sum of their hashes,
// so that one task's share can be added or taken away without reading the others. The zero value stands for no file.
type Fingerprint [4]uint32

// FingerprintOf leaves the containers out, since a consumer sees only the names. The results are stored, so they must never change.
func FingerprintOf(files []OutputBlob) (sum Fingerprint) {
	for _, file := range files {
		hash := sha256.Sum256([]byte(file.SHA256 + file.Name))
		for i := range sum {
			sum[i] += binary.BigEndian.Uint32(hash[4*i:])
		}
	}
	return sum
}

// Plus adds (+1) or subtracts (-1) another fingerprint.
func (f Fingerprint) Plus(g Fingerprint, sign int) Fingerprint {
	for i := range f {
		if sign < 0 {
			f[i] -= g[i]
		} else {
			f[i] += g[i]
		}
	}
	return f
}
