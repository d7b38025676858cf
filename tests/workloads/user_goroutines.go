// Goroutines whose stacks grow, and so move, while probed calls are under way.
package main

import "runtime"

//go:noinline
func descend(levels int) int {
	var padding [128]int
	padding[levels%128] = 1
	if levels == 0 {
		runtime.Gosched()
		return 0
	}
	return descend(levels-1) + padding[levels%128]
}

func main() {
	results := make(chan int)
	for i := 0; i < 4; i++ {
		go func() { results <- descend(99) }()
	}
	println("total", <-results+<-results+<-results+<-results)
}
