// Package prefetch loads memory into the CPU cache ahead of its use. Go has no prefetch instruction, so it reads one
// byte and discards it. Call it for many addresses in a tight loop, so that their cache misses overlap.
package prefetch

import (
	"runtime"
	"unsafe"
)

const cacheLineBytes = 64

// Line loads the cache line of the first byte of *address. T must not have size 0.
func Line[T any](address *T) {
	value := *(*byte)(unsafe.Pointer(address))
	runtime.KeepAlive(&value) // a pointer, because converting the byte to an interface costs two more instructions
}

// Slice loads every cache line of values.
func Slice[T any](values []T) {
	start := unsafe.Pointer(unsafe.SliceData(values))
	byteCount := len(values) * int(unsafe.Sizeof(values[0]))
	if byteCount == 0 {
		return
	}
	sum := *(*byte)(unsafe.Add(start, byteCount-1))
	for offset := 0; offset < byteCount; offset += cacheLineBytes {
		sum += *(*byte)(unsafe.Add(start, offset))
	}
	runtime.KeepAlive(sum)
}
