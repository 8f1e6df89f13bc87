// Usage: goroutines REGIONS STEPS [uneven]. The work of shape.h, with new goroutines for each region.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

func number(word string) int {
	value, err := strconv.Atoi(word)
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func multiply(steps int) uint64 {
	value := uint64(3)
	for step := 0; step < steps; step++ {
		value = value*value + 1
	}
	return value
}

// The results are stored so that the compiler keeps the chains.
func runRegion(region, steps int, uneven bool, results []uint64) {
	var group sync.WaitGroup
	group.Add(len(results))
	for thread := range results {
		share := steps
		if uneven && region%len(results) != thread {
			share /= 4
		}
		go func(result *uint64) {
			*result = multiply(share)
			group.Done()
		}(&results[thread])
	}
	group.Wait()
}

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: goroutines REGIONS STEPS [uneven]")
	}
	regions, steps, uneven := number(os.Args[1]), number(os.Args[2]), len(os.Args) > 3
	results := make([]uint64, runtime.NumCPU())
	// The first region starts the threads.
	runRegion(0, steps, uneven, results)
	start := time.Now()
	for region := 0; region < regions; region++ {
		runRegion(region, steps, uneven, results)
	}
	fmt.Printf("seconds=%.6f\n", time.Since(start).Seconds())
}
