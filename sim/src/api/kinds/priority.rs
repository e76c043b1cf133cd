//! PriorityClasses. A pod gets its class's priority, but the scheduler does not preempt.

use k8s_openapi::api::{core::v1::Pod, scheduling::v1::PriorityClass};

use crate::api::{Api, ApiError, Key, Kind, Object, Problems, Resource, ResourceId, Result};

/// These can be named, though they are not stored.
const SYSTEM_CLASSES: [(&str, i32); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

#[allow(clippy::useless_conversion, reason = "the field is optional in later Kubernetes versions")]
fn priority(class: &PriorityClass) -> Option<i32> {
    class.value.into()
}

impl Kind for PriorityClass {
    const ID: ResourceId = ResourceId::PriorityClass;
    const HAS_GENERATION: bool = true;

    fn set_defaults(&mut self) {
        self.preemption_policy.get_or_insert_with(|| "PreemptLowerPriority".into());
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        if self.value != old.value {
            problems.forbidden("value", "may not be changed in an update.");
        }
    }
}

impl Api {
    /// The Priority admission plugin.
    pub(in crate::api) fn resolve_priority(&self, resource: &Resource, object: &mut dyn Object) -> Result<()> {
        let Some(Pod { metadata, spec: Some(spec), .. }) = object.downcast_mut::<Pod>() else { return Ok(()) };
        let class = match spec.priority_class_name.as_deref() {
            None => self.all::<PriorityClass>().find(|class| class.global_default == Some(true)),
            Some(name) => {
                if let Some((_, value)) = SYSTEM_CLASSES.iter().find(|(known, _)| *known == name) {
                    spec.priority = Some(*value);
                    return Ok(());
                }
                Some(self.get::<PriorityClass>(&Key::global(name)).ok_or_else(|| {
                    let why = format_args!("no PriorityClass with name {name} was found");
                    ApiError::forbidden(resource, metadata.name.as_deref().unwrap_or_default(), why)
                })?)
            }
        };
        if let Some(class) = class {
            (spec.priority_class_name, spec.priority) = (Some(class.name().into()), priority(&class));
            spec.preemption_policy.clone_from(&class.preemption_policy);
        }
        Ok(())
    }
}
