// Package tutorial tests the manual: it follows the tutorial as a reader would,
// and checks the groups and links of every page.
package tutorial
