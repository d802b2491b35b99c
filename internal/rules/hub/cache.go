package hub

import "container/list"

const (
	megabyte = 1 << 20
	// maxExtendedSessionBytes bounds the cache of a hub that sets only an idle timeout, and no size.
	maxExtendedSessionBytes = 1024 * megabyte
	// entryOverhead estimates the bytes that a cached instance takes beside its payloads.
	entryOverhead = 1024
)

// cache keeps instances in memory between their work items, the most recently used first.
type cache struct {
	entries      *list.List
	bytes        int64
	hits, misses int64
	alarm        *alarm
}

// loadForWorkItem loads an instance's history, and counts a cache hit or miss. A new instance has nothing to read, so it is neither.
func (h *Hub) loadForWorkItem(in *instance) {
	switch {
	case in.cacheEntry != nil:
		h.cache.hits++
	case in.record.GetChunks() > 0 || in.record.GetEntityState() != nil:
		h.cache.misses++
	}
	h.loadHistory(in)
}

// addToCache caches an instance whose work item has completed.
func (h *Hub) addToCache(in *instance) {
	h.removeFromCache(in)
	if *h.spec.CacheEnabled && in.live() {
		h.instances[in.id] = in
		in.cacheEntry = h.cache.entries.PushFront(in)
		in.lastUsed = h.now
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

// trimCache evicts instances while the cache is too large or they have been idle too long, and sets an alarm for the next to expire.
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
