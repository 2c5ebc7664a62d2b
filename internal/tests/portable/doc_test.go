// Package portable tests the go device through the API, and what the portable build says of the things that it lacks.
//
// These tests run in every build, so they use no part of testkit that needs cgo. In the native build most of them also
// run on sim, which shows that the two implementations of the API agree.
package portable
