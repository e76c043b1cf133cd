// Failover keeps one of some Valkey pods primary. Without -fence it has a flaw: a primary that it can no longer reach
// goes on taking writes beside its successor.
package main

import (
	"errors"
	"flag"
	"log"
	"slices"
	"time"
)

func main() {
	fence := flag.Bool("fence", false, "have a primary refuse writes once no replica follows it")
	flag.Parse()
	api, err := inCluster()
	if err != nil {
		log.Fatal(err)
	}
	for ; ; time.Sleep(3 * time.Second) {
		if err := reconcile(api, *fence); err != nil {
			log.Print(err)
		}
	}
}

func reconcile(api *cluster, fence bool) error {
	pods, err := api.pods()
	if err != nil {
		return err
	}
	ready := slices.DeleteFunc(slices.Clone(pods), func(p pod) bool { return !p.isReady() })
	primary, err := choosePrimary(ready)
	if err != nil {
		return err
	}
	if fence {
		if _, err := primary.ask("CONFIG SET min-replicas-to-write 1 min-replicas-max-lag 2"); err != nil {
			return err
		}
	}
	if _, err := primary.ask("REPLICAOF NO ONE"); err != nil {
		return err
	}
	others := func(pods []pod) []pod {
		return slices.DeleteFunc(pods, func(p pod) bool { return p.Metadata.Name == primary.Metadata.Name })
	}
	for _, other := range others(pods) {
		if err := api.setRole(other, "replica"); err != nil {
			return err
		}
	}
	problems := []error{api.setRole(primary, "primary")}
	for _, replica := range others(ready) {
		_, err := replica.ask("REPLICAOF " + primary.Status.PodIP + " " + port)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// choosePrimary keeps the one that there is, or else takes the pod that has the most writes.
func choosePrimary(ready []pod) (pod, error) {
	if at := slices.IndexFunc(ready, func(p pod) bool { return p.role() == "primary" }); at >= 0 {
		return ready[at], nil
	}
	if len(ready) < 2 {
		return pod{}, errors.New("too few pods are ready to choose a primary")
	}
	best, most := ready[0], -1
	for _, candidate := range ready {
		offset, err := candidate.offset()
		if err != nil {
			return pod{}, err
		}
		if offset > most {
			best, most = candidate, offset
		}
	}
	log.Printf("promoting %s", best.Metadata.Name)
	return best, nil
}
