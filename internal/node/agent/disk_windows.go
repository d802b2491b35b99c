package agent

import "io/fs"

func diskShare(info fs.FileInfo) int64 { return info.Size() }
