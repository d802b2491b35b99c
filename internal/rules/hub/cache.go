package hub

import "container/list"

const (
	megabyte = 1 << 20
	// maxExtendedSessionBytes bounds the cache that only has an idle timeout.
	maxExtendedSessionBytes = 1024 * megabyte
	// entryOverhead is about what an instance takes beside its payloads.
	entryOverhead = 1024
)

// cache keeps instances in memory between their deliveries, the most recently used first.
type cache struct {
	entries      *list.List
	bytes        int64
	hits, misses int64
	alarm        *alarm
}

// loadForWorkItem readies an instance for a delivery. A first one has nothing to read, so it counts as neither hit nor miss.
func (h *Hub) loadForWorkItem(in *instance) {
	switch {
	case in.cacheEntry != nil:
		h.cache.hits++
	case in.record.GetChunks() > 0 || in.record.GetEntityState() != nil:
		h.cache.misses++
	}
	h.loadHistory(in)
}

// addToCache caches an instance that a worker is done with.
func (h *Hub) addToCache(in *instance) {
	h.removeFromCache(in)
	if *h.spec.CacheEnabled && in.live() {
		in.cacheEntry, in.lastUsed, h.instances[in.id] = h.cache.entries.PushFront(in), h.now, in
		in.cachedSize = entryOverhead + len(in.history) + len(in.record.EntityState.GetValue()) + len(in.state().Input.GetValue())
		h.cache.bytes += int64(in.cachedSize)
		h.trimCache()
	}
}

func (h *Hub) removeFromCache(in *instance) {
	if in.cacheEntry != nil {
		h.cache.entries.Remove(in.cacheEntry)
		h.cache.bytes -= int64(in.cachedSize)
		in.cacheEntry = nil
	}
}

func (h *Hub) trimCache() {
	limit, idle := int64(maxExtendedSessionBytes), h.spec.CacheIdleTimeout
	if h.spec.CacheSizeMB != nil {
		limit = int64(*h.spec.CacheSizeMB) * megabyte
	}
	for h.cache.entries.Len() > 0 {
		oldest, _ := h.cache.entries.Back().Value.(*instance)
		if *h.spec.CacheEnabled && h.cache.bytes <= limit && (idle == nil || idle.After(oldest.lastUsed).After(h.now)) {
			if idle != nil && (h.cache.alarm == nil || h.cache.alarm.at.After(idle.After(oldest.lastUsed))) {
				h.setAlarm(&h.cache.alarm, idle.After(oldest.lastUsed), h.trimCache)
			}
			return
		}
		h.removeFromCache(oldest)
		h.unloadIfIdle(oldest)
	}
}
