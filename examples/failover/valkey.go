package main

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const port = "6379"

var offsetLine = regexp.MustCompile(`master_repl_offset:(\d+)`)

// ask sends one command to the pod's server, and gives its answer as it came.
func (p pod) ask(command string) (string, error) {
	server, err := net.DialTimeout("tcp", net.JoinHostPort(p.Status.PodIP, port), time.Second)
	if err != nil {
		return "", err
	}
	defer func() { _ = server.Close() }()
	if err := server.SetDeadline(time.Now().Add(2 * time.Second)); err != nil {
		return "", err
	}
	if _, err := io.WriteString(server, command+"\r\nQUIT\r\n"); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(server)
	if strings.HasPrefix(string(answer), "-") {
		return "", fmt.Errorf("%s: %s: %q", p.Metadata.Name, command, answer)
	}
	return string(answer), err
}

func (p pod) offset() (int, error) {
	info, err := p.ask("INFO replication")
	if err != nil {
		return 0, err
	}
	found := offsetLine.FindStringSubmatch(info)
	if found == nil {
		return 0, fmt.Errorf("%s tells no offset", p.Metadata.Name)
	}
	return strconv.Atoi(found[1])
}
