// Calls getsid on a thread's own stack: through the runtime's two ways of leaving a goroutine's.
package main

/*
#include <unistd.h>
__thread long moves_the_pointer_of_go[5];
__attribute__((noinline)) long foreign(void) { return getsid(0) + moves_the_pointer_of_go[1]; }
*/
import "C"
import _ "unsafe"

//go:linkname systemstack runtime.systemstack
func systemstack(func())

//go:linkname rawSyscall runtime/internal/syscall.Syscall6
func rawSyscall(number, a, b, c, d, e, f uintptr) (uintptr, uintptr, uintptr)

//go:nosplit
func mark() { rawSyscall(124, 0, 0, 0, 0, 0, 0) }

//go:noinline
func system() { systemstack(mark) }

//go:noinline
func toC() { C.foreign() }

func main() {
	system()
	toC()
}
