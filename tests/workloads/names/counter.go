package main

import "fmt"

type counter struct{ total int }

//go:noinline
func (c *counter) add(n int) {
	c.total += n // at add
}

func main() {
	c := &counter{}
	c.add(2)
	fmt.Println(c.total)
}
