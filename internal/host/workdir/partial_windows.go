package workdir

import "os"

const lockPreventsRename = true

// lockPartial only opens the file: Windows removes none that os.Open holds.
func lockPartial(name string) (*os.File, error) { return os.Open(name) }

func removeUnlessLocked(files Files, name string) { _ = files.Remove(name) }
