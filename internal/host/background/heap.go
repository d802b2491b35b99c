package background

// heapFloor makes Go collect garbage only after about this many bytes, where a small heap would have it do so after every few megabytes.
const heapFloor = 16 << 20

// ballast is never touched, so it takes no memory itself.
var ballast []byte //nolint:unused // The collector counts it.

// CollectLessOften spends up to heapFloor of memory to save a busy process most of its collections.
func CollectLessOften() { ballast = make([]byte, heapFloor) }
