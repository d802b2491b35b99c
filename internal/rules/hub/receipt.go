package hub

import (
	"crypto/sha256"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
)

// SignalsRemembered is how many of its clients' latest signals a hub recognises if they are sent again.
const SignalsRemembered = 100_000

type digest [16]byte

// receipts lets a client whose reply was lost send a signal again, and have it count once.
// They are bounded by number and not by age, so that they outlast an outage of any length.
type receipts struct {
	known map[digest]bool
	// order has the oldest first.
	order []receipt
}

// receipt stands for a stored message that holds a signal's digest. That message is committed together with the signal.
type receipt struct {
	digest digest
	serial int64
}

// recordSignal stores a receipt for a signal's request id, or reports that the entity has had that signal already.
func (h *Hub) recordSignal(request *dt.SignalRequest) (duplicate bool) {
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
		h.journal.deletedMessages = append(h.journal.deletedMessages, r.order[0].serial)
		r.order = r.order[1:]
	}
	return false
}

func (h *Hub) keepReceipt(m *message) {
	r, kept := &h.receipts, receipt{serial: m.serial}
	copy(kept.digest[:], m.Receipt)
	if r.known == nil {
		r.known = map[digest]bool{}
	}
	r.known[kept.digest] = true
	r.order = append(r.order, kept)
}
