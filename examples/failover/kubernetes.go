package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

const account = "/var/run/secrets/kubernetes.io/serviceaccount/"

type condition struct{ Type, Status string }

type pod struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Status struct {
		PodIP      string
		Conditions []condition
	}
}

func (p pod) role() string { return p.Metadata.Labels["role"] }

func (p pod) isReady() bool { return slices.Contains(p.Status.Conditions, condition{"Ready", "True"}) }

// cluster makes the two calls that the operator needs, so that it builds with no dependency.
type cluster struct {
	client     http.Client
	url, token string
}

func inCluster() (*cluster, error) {
	token, err := os.ReadFile(account + "token")
	if err != nil {
		return nil, err
	}
	authority, err := os.ReadFile(account + "ca.crt")
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	server := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	return &cluster{
		client: http.Client{Transport: transport, Timeout: 5 * time.Second},
		url:    "https://" + server + "/api/v1/namespaces/default/pods",
		token:  string(token),
	}, nil
}

func (c *cluster) call(method, path, body string, answer any) error {
	request, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/merge-patch+json")
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s pods%s: %s", method, path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

func (c *cluster) pods() ([]pod, error) {
	var list struct{ Items []pod }
	err := c.call(http.MethodGet, "?labelSelector=app%3Dvalkey", "", &list)
	return list.Items, err
}

func (c *cluster) setRole(p pod, role string) error {
	if p.role() == role {
		return nil
	}
	patch := fmt.Sprintf(`{"metadata": {"labels": {"role": %q}}}`, role)
	return c.call(http.MethodPatch, "/"+p.Metadata.Name, patch, &pod{})
}
