package agent

func readNow(uintptr, []byte) (n int, ended bool) { return 0, true }
