//! Keeps the values of Secrets out of reports.

use k8s_openapi::api::core::v1::Secret;
use shakedown_sim::Simulator;

/// A shorter value of a Secret would be found in any text.
const SHORTEST_MASKED: usize = 6;

/// For what a program has printed or run in that namespace.
pub fn masked(simulator: &Simulator, namespace: &str, text: &str) -> String {
    let secrets = simulator.objects::<Secret>(namespace);
    let values = secrets.iter().flat_map(|secret| secret.data.iter().flatten()).map(|(_, value)| &value.0);
    let lines = values.filter_map(|value| str::from_utf8(value).ok()).flat_map(str::lines);
    lines.filter(|line| line.len() >= SHORTEST_MASKED).fold(text.into(), |text, line| text.replace(line, "***"))
}
