package main

import "fmt"

type counter struct{ total int }

func (c *counter) grow(n int) {
	c.total = c.total*n*n + 1 // at grow
}

//go:noinline
func (c *counter) add(n int) {
	c.grow(n) // at add
}

func main() {
	c := &counter{}
	c.add(2)
	fmt.Println(c.total)
}
