//! What is kept of a step that was taken.

use crate::history::{Fate, Harm, History, Moment};

pub struct Stroke {
    /// Counted from 1.
    pub number: usize,
    pub from: Moment,
    pub healed: Option<Moment>,
    pub harm: Harm,
    description: String,
    is_confirmed: bool,
}

impl Stroke {
    pub fn all_of(history: &History) -> Vec<Self> {
        let strokes = history.steps.iter().enumerate().filter_map(|(index, step)| {
            let (Fate::TookHold(injection) | Fate::Unconfirmed(injection, _)) = &step.fate else { return None };
            Some(Self {
                number: index + 1,
                from: injection.at,
                healed: history.chart.as_ref().and_then(|chart| chart.healed.get(&index).copied()),
                harm: injection.harm,
                description: injection.description.clone(),
                is_confirmed: matches!(step.fate, Fate::TookHold(_)),
            })
        });
        strokes.collect()
    }

    pub fn text(&self) -> String {
        let until = self.healed.map(|at| format!(", until {at}")).unwrap_or_default();
        format!("{}{until}{}", self.description, if self.is_confirmed { "" } else { " (never confirmed)" })
    }
}
