//! Tells whether a seed gave the same run twice.

use serde_json::{Value, json};

use super::{Plain, json::VERSION, json::seconds};
use crate::search::{Divergence, Happening, Repetition};

/// In characters: a request can be a whole manifest.
const WIDTH: usize = 150;

const CAUSES: &str = "  The usual causes, in a program:
    - a file that it keeps between runs or shares with others, as a JVM does in /tmp: use $TMPDIR
    - a system call that is not handled, or a long computation: `shakedown run` names those
  In a Rust function:
    - except on Linux with glibc, the wall clock and rand::rng: use the environment's clock and seed
    - the order of a HashMap or a HashSet, or of Store::state: sort, or use a BTreeMap
    - reconciles of several objects at once: set the controller's concurrency to 1
    - a select! that is not biased, or a tokio::sync::watch with several receivers
    - threads, spawn_blocking, files or sockets
    - state in a static, which outlives a run";

/// Each with its scenario's name.
#[derive(Default)]
pub struct Repetitions(pub Vec<(String, Repetition)>);

impl Repetitions {
    pub fn diverge(&self) -> bool {
        self.0.iter().any(|(_, repetition)| repetition.divergence.is_some())
    }

    pub fn text(&self) -> String {
        let each = self.0.iter().flat_map(|(name, Repetition { seeds, events, divergence })| match divergence {
            None => vec![format!(
                "{name}: the same twice, over {events} events of {seeds} seed{}",
                if *seeds == 1 { "" } else { "s" }
            )],
            Some(divergence) => account(name, divergence),
        });
        let lines = each.map(|line| Plain(&line).to_string());
        lines.chain(self.diverge().then(|| CAUSES.into())).collect::<Vec<_>>().join("\n")
    }

    pub fn json(&self) -> String {
        let event =
            |it: &Option<Happening>| it.as_ref().map(|it| json!({"atSeconds": seconds(it.at), "event": it.text}));
        let one = |(name, Repetition { seeds, events, divergence }): &(String, Repetition)| {
            let divergence = divergence.as_ref().map(|Divergence { seed, shared, next: [first, second], .. }| {
                json!({"seed": seed.0, "sharedEvents": shared, "first": event(first), "second": event(second)})
            });
            json!({"scenario": name, "seeds": seeds, "events": events, "divergence": divergence})
        };
        format!("{:#}", json!({"version": VERSION, "scenarios": self.0.iter().map(one).collect::<Value>()}))
    }
}

fn account(name: &str, Divergence { seed, shared, before, next }: &Divergence) -> Vec<String> {
    let line = |label: &str, it: &Happening, from| {
        format!("  {label:<8}{:>10.3}s  {}", it.at.0.as_secs_f64(), excerpt(&it.text, from))
    };
    let [first, second] = next.each_ref().map(|it| it.as_ref().map_or("", |it| &it.text));
    let parting = if first == second {
        0
    } else {
        first.chars().zip(second.chars()).take_while(|(one, other)| one == other).count()
    };
    let sides = ["first", "second"].into_iter().zip(next).map(|(label, side)| match side {
        Some(it) => line(label, it, parting),
        None => format!("  {label:<8} nothing more"),
    });
    let headline = format!("{name}: TWO RUNS OF SEED {} DIFFER, at event {}", seed.0, shared + 1);
    [headline].into_iter().chain(before.iter().map(|it| line("both", it, 0))).chain(sides).collect()
}

/// The text's start, and the part around the character at `focus`.
fn excerpt(text: &str, focus: usize) -> String {
    let part = |from, length| text.chars().skip(from).take(length).collect::<String>();
    let (shown, end) = match focus.checked_sub(WIDTH / 4).filter(|from| *from > WIDTH / 2) {
        Some(from) => (format!("{} ... {}", part(0, WIDTH / 2), part(from, WIDTH / 2)), from + WIDTH / 2),
        None => (part(0, WIDTH), WIDTH),
    };
    if text.chars().count() > end { shown + " ..." } else { shown }
}
