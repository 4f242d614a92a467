// Command freeports prints as many distinct free loopback ports as its argument asks for.
package main

import (
	"fmt"
	"log"
	"net"
	"os"
	"strconv"
)

func main() {
	count, err := strconv.Atoi(os.Args[len(os.Args)-1])
	if err != nil {
		log.Fatal("usage: freeports COUNT")
	}
	// Each stays bound until the program ends, so that none is given twice.
	listeners := make([]net.Listener, count)
	for i := range listeners {
		if listeners[i], err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			log.Fatal(err)
		}
	}
	for _, listener := range listeners {
		fmt.Print(listener.Addr().(*net.TCPAddr).Port, " ")
	}
	fmt.Println()
}
