// Workers is a program for comparing deterministic sandboxes. Four clients call a server over loopback at random times,
// for a minute. It prints a digest of the order of their calls, which differs in each run unless something decides it.
package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	clients  = 4
	duration = time.Minute
	meanGap  = 200 * time.Millisecond
)

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	var lock sync.Mutex
	digest, calls := sha256.New(), 0
	note := func(_ http.ResponseWriter, request *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		digest.Write([]byte(request.URL.Path))
		calls++
	}
	go func() { log.Fatal(http.Serve(listener, http.HandlerFunc(note))) }()

	var all sync.WaitGroup
	end := time.Now().Add(duration)
	for client := range clients {
		all.Go(func() { callUntil(end, fmt.Sprintf("http://%s/%d", listener.Addr(), client)) })
	}
	all.Wait()
	lock.Lock()
	fmt.Printf("%d calls, in the order %x\n", calls, digest.Sum(nil)[:8])
}

func callUntil(end time.Time, url string) {
	for time.Now().Before(end) {
		time.Sleep(rand.N(2 * meanGap))
		response, err := http.Get(url)
		if err == nil {
			err = response.Body.Close()
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
