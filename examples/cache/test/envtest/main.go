// Envtest plays as much of scenarios/recovery.yaml as envtest can: the manager crashes, the config changes meanwhile,
// and the next copy takes it up. It waits for nothing but the manager. No pod is ever made, so nothing is rolled out.
//
// Run it from the example's folder, with kube-apiserver and etcd in $KUBEBUILDER_ASSETS.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	cachev1 "example.com/cache/api/v1"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "envtest:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	folder, err := os.MkdirTemp("", "envtest")
	if err != nil {
		return err
	}
	environment := &envtest.Environment{CRDDirectoryPaths: []string{"config/crd/bases"}, ErrorIfCRDPathMissing: true}
	defer func() { err = errors.Join(err, environment.Stop(), os.RemoveAll(folder)) }()
	config, err := environment.Start()
	if err != nil {
		return err
	}
	kubeconfig := filepath.Join(folder, "kubeconfig")
	err = errors.Join(os.WriteFile(kubeconfig, environment.KubeConfig, 0o600), cachev1.AddToScheme(scheme.Scheme))
	if err != nil {
		return err
	}
	cluster, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	return crashAndRecover(context.Background(), cluster, kubeconfig)
}

func crashAndRecover(ctx context.Context, cluster client.Client, kubeconfig string) error {
	cache := &cachev1.Cache{
		ObjectMeta: metav1.ObjectMeta{Name: "demo", Namespace: "default"},
		Spec:       cachev1.CacheSpec{Replicas: 3, Storage: resource.MustParse("1Gi"), Image: "cache", Config: "first"},
	}
	if err := cluster.Create(ctx, cache); err != nil {
		return err
	}
	key, before, after, config := client.ObjectKeyFromObject(cache), &appsv1.StatefulSet{}, &appsv1.StatefulSet{},
		&corev1.ConfigMap{}
	isMade := func(ctx context.Context) (bool, error) {
		err := cluster.Get(ctx, key, before)
		return err == nil, client.IgnoreNotFound(err)
	}
	if err := manageUntil(ctx, kubeconfig, isMade); err != nil {
		return fmt.Errorf("wait for the StatefulSet: %w", err)
	}
	edit := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"config": "second"}}`))
	if err := cluster.Patch(ctx, cache, edit); err != nil {
		return err
	}
	isChanged := func(ctx context.Context) (bool, error) {
		err := errors.Join(cluster.Get(ctx, key, after), cluster.Get(ctx, key, config))
		return config.Data["config"] == "second" && !equality.Semantic.DeepEqual(before.Spec, after.Spec), err
	}
	if err := manageUntil(ctx, kubeconfig, isChanged); err != nil {
		return fmt.Errorf("wait for the new config: %w", err)
	}
	return nil
}

// manageUntil starts the manager, and kills it once the condition holds.
func manageUntil(ctx context.Context, kubeconfig string, condition wait.ConditionWithContextFunc) error {
	manager := exec.Command("bin/manager", "--metrics-bind-address=0", "--health-probe-bind-address=0")
	manager.Env = []string{"KUBECONFIG=" + kubeconfig}
	if err := manager.Start(); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, condition)
	err = errors.Join(err, manager.Process.Kill())
	_, waitErr := manager.Process.Wait()
	return errors.Join(err, waitErr)
}
