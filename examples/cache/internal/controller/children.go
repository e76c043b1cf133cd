package controller

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	cachev1 "example.com/cache/api/v1"
)

const (
	nameLabel        = "cache.example.com/name"
	configAnnotation = "cache.example.com/config-version"
	port             = 7000
	// drainSeconds is how long a terminating member goes on serving, while its clients move to the others.
	drainSeconds = 10
)

func labels(cache *cachev1.Cache) map[string]string {
	return map[string]string{nameLabel: cache.Name}
}

func owner(cache *cachev1.Cache) *metav1ac.OwnerReferenceApplyConfiguration {
	return metav1ac.OwnerReference().
		WithAPIVersion(cachev1.GroupVersion.String()).WithKind("Cache").WithName(cache.Name).WithUID(cache.UID).
		WithController(true).WithBlockOwnerDeletion(true)
}

func configMap(cache *cachev1.Cache) *corev1ac.ConfigMapApplyConfiguration {
	return corev1ac.ConfigMap(cache.Name, cache.Namespace).
		WithLabels(labels(cache)).WithOwnerReferences(owner(cache)).
		WithData(map[string]string{"config": cache.Spec.Config})
}

// service gives each member a DNS name. It does so before they are ready, since they need one another to catch up.
func service(cache *cachev1.Cache) *corev1ac.ServiceApplyConfiguration {
	return corev1ac.Service(cache.Name, cache.Namespace).
		WithLabels(labels(cache)).WithOwnerReferences(owner(cache)).
		WithSpec(corev1ac.ServiceSpec().
			WithClusterIP(corev1.ClusterIPNone).
			WithPublishNotReadyAddresses(true).
			WithSelector(labels(cache)).
			WithPorts(corev1ac.ServicePort().WithName("cache").WithPort(port).WithProtocol(corev1.ProtocolTCP)))
}

func statefulSet(cache *cachev1.Cache, replicas int32, configVersion string) *appsv1ac.StatefulSetApplyConfiguration {
	data := new(corev1ac.PersistentVolumeClaimApplyConfiguration).WithName("data").
		WithSpec(corev1ac.PersistentVolumeClaimSpec().
			WithAccessModes(corev1.ReadWriteOnce).
			WithResources(corev1ac.VolumeResourceRequirements().
				WithRequests(corev1.ResourceList{corev1.ResourceStorage: cache.Spec.Storage})))
	return appsv1ac.StatefulSet(cache.Name, cache.Namespace).
		WithLabels(labels(cache)).WithOwnerReferences(owner(cache)).
		WithSpec(appsv1ac.StatefulSetSpec().
			WithReplicas(replicas).
			WithServiceName(cache.Name).
			WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels(cache))).
			WithPodManagementPolicy(appsv1.ParallelPodManagement).
			WithUpdateStrategy(appsv1ac.StatefulSetUpdateStrategy().WithType(appsv1.OnDeleteStatefulSetStrategyType)).
			WithVolumeClaimTemplates(data).
			WithTemplate(corev1ac.PodTemplateSpec().
				WithLabels(labels(cache)).
				WithAnnotations(map[string]string{configAnnotation: configVersion}).
				WithSpec(podSpec(cache))))
}

func podSpec(cache *cachev1.Cache) *corev1ac.PodSpecApplyConfiguration {
	// The commands stand in for a server, and for a probe that passes once it has caught up.
	container := corev1ac.Container().WithName("cache").WithImage(cache.Spec.Image).
		WithCommand("sleep", "infinity").
		WithReadinessProbe(corev1ac.Probe().WithExec(corev1ac.ExecAction().WithCommand("true")).WithPeriodSeconds(2)).
		WithLifecycle(corev1ac.Lifecycle().
			WithPreStop(corev1ac.LifecycleHandler().WithSleep(corev1ac.SleepAction().WithSeconds(drainSeconds)))).
		WithVolumeMounts(
			corev1ac.VolumeMount().WithName("data").WithMountPath("/data"),
			corev1ac.VolumeMount().WithName("config").WithMountPath("/config"))
	// Only preferred: a member with a local volume has to get back onto its node, whoever else is there by then.
	spread := corev1ac.WeightedPodAffinityTerm().WithWeight(100).
		WithPodAffinityTerm(corev1ac.PodAffinityTerm().
			WithTopologyKey(corev1.LabelHostname).
			WithLabelSelector(metav1ac.LabelSelector().WithMatchLabels(labels(cache))))
	return corev1ac.PodSpec().
		WithContainers(container).
		WithTerminationGracePeriodSeconds(drainSeconds + 3).
		WithAffinity(corev1ac.Affinity().
			WithPodAntiAffinity(corev1ac.PodAntiAffinity().WithPreferredDuringSchedulingIgnoredDuringExecution(spread))).
		WithVolumes(corev1ac.Volume().WithName("config").
			WithConfigMap(corev1ac.ConfigMapVolumeSource().WithName(cache.Name)))
}
