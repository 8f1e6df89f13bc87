package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

func main() {
	start := time.Now()
	var timers sync.WaitGroup
	for _, hours := range []int{3, 1, 4, 2} {
		timers.Add(1)
		go func(hours int) {
			time.Sleep(time.Duration(hours) * time.Hour)
			fmt.Println(hours)
			timers.Done()
		}(hours)
	}
	timers.Wait()
	output, _ := exec.Command("/bin/sh", "-c", "sleep 3600; echo child").Output()
	fmt.Print(string(output))
	fmt.Printf("%.0f %d\n", time.Since(start).Hours(), runtime.NumCPU())
}
