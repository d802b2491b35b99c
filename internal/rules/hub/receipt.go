package hub

import (
	"crypto/sha256"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
)

// SignalsRemembered is how many of its clients' latest signals a hub would know again.
const SignalsRemembered = 100_000

type digest [16]byte

// receipts lets a client whose reply was lost send a signal again, and have it count once.
// They are bounded by number and not by age, so that they outlast an outage of any length.
type receipts struct {
	known map[digest]bool
	// order has the oldest first.
	order []receipt
}

// receipt is what is left in memory of its message, which is stored with the signal.
type receipt struct {
	digest digest
	serial int64
}

// recordSignal reports whether the entity has had a signal with this request id. From now on it has.
func (h *Hub) recordSignal(request *dt.SignalRequest) bool {
	if request.RequestId == "" {
		return false
	}
	sum := sha256.Sum256([]byte(request.InstanceId + "\x00" + request.RequestId))
	key := digest(sum[:len(digest{})])
	if h.receipts.known[key] {
		return true
	}
	h.post(&dt.Message{Receipt: key[:]})
	for r := &h.receipts; len(r.order) > SignalsRemembered; {
		delete(r.known, r.order[0].digest)
		h.journal.deletedMessages, r.order = append(h.journal.deletedMessages, r.order[0].serial), r.order[1:]
	}
	return false
}

func (h *Hub) keepReceipt(m *message) {
	r, kept := &h.receipts, receipt{serial: m.serial}
	if copy(kept.digest[:], m.Receipt); r.known == nil {
		r.known = map[digest]bool{}
	}
	r.known[kept.digest], r.order = true, append(r.order, kept)
}
