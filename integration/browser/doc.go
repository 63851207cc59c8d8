// Package browser tests the console in headless Chromium, against the real
// binary. It is a module of its own, so that the product's tests need only Go.
// scripts/console runs it.
package browser
