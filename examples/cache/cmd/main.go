// The manager runs the cache operator. FLAW=name switches on one of its deliberate bugs.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	cachev1 "example.com/cache/api/v1"
	"example.com/cache/internal/controller"
	cachewebhook "example.com/cache/internal/webhook"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

func main() {
	options := ctrl.Options{
		LeaderElectionID: "cache.example.com",
		// Safe, because the process ends as soon as the manager stops.
		LeaderElectionReleaseOnCancel: true,
	}
	flag.StringVar(&options.Metrics.BindAddress, "metrics-bind-address", ":8080", "where to serve metrics, or 0")
	flag.StringVar(&options.HealthProbeBindAddress, "health-probe-bind-address", ":8081", "where to serve probes, or 0")
	flag.BoolVar(&options.LeaderElection, "leader-elect", true, "reconcile only while holding the lease")
	flag.StringVar(&options.LeaderElectionNamespace, "leader-election-namespace",
		cmp.Or(os.Getenv("POD_NAMESPACE"), "default"), "the lease's namespace")
	certificates := flag.String("webhook-cert-path", "", "the folder of the webhook's certificate, if it is to be served")
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logging)))

	if err := run(options, *certificates); err != nil {
		fmt.Fprintln(os.Stderr, "manager:", err)
		os.Exit(1)
	}
}

func run(options ctrl.Options, certificates string) error {
	flaw, err := controller.ParseFlaw(os.Getenv("FLAW"))
	if err != nil {
		return err
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	options.Scheme = runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(options.Scheme), cachev1.AddToScheme(options.Scheme)); err != nil {
		return err
	}
	if flaw == controller.TrustsLease {
		if options.LeaderElectionResourceLockInterface, err = newTrustedLease(config, options); err != nil {
			return err
		}
	}
	options.WebhookServer = webhook.NewServer(webhook.Options{CertDir: certificates})
	manager, err := ctrl.NewManager(config, options)
	if err != nil {
		return err
	}
	if certificates != "" {
		isServed := manager.GetWebhookServer().StartedChecker()
		if err := errors.Join(cachewebhook.Setup(manager), manager.AddReadyzCheck("webhook", isServed)); err != nil {
			return err
		}
	}
	reconciler := &controller.CacheReconciler{
		Client:    manager.GetClient(),
		APIReader: manager.GetAPIReader(),
		Recorder:  manager.GetEventRecorder("cache-operator"),
		Flaw:      flaw,
	}
	if err := errors.Join(
		reconciler.SetupWithManager(manager),
		manager.AddHealthzCheck("ping", healthz.Ping),
		manager.AddReadyzCheck("ping", healthz.Ping),
	); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
