package staging

import "io/fs"

// inode is never called, since no agent runs on Windows.
func inode(fs.FileInfo) uint64 { return 0 }
