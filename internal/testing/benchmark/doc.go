// Package benchmark times the real engine beside other tools that do the same work. "make bench" runs it, on Linux.
//
// Each benchmark does its work once and reports its own figures, so it needs -benchtime=1x; -count repeats it.
package benchmark
