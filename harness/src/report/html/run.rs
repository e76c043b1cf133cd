//! One run: what led to its outcome, and its timeline.

use maud::{Markup, html};

use super::{
    lead_up::{self, Happening},
    timeline::{self, Flag},
};
use crate::{
    checks::Violation,
    history::{Lane, Moment},
    report::{Report, plain::brief},
};

const MOST_EVENTS: usize = 150;

pub fn run(report: &Report) -> Markup {
    html! {
        @if let Some(description) = &report.scenario.description {
            p.note { "The scenario: " (brief(&description.split_whitespace().collect::<Vec<_>>().join(" "))) }
        }
        (story(report, report.violations().first(), None))
    }
}

/// It leads up to `violation`, or else to the end.
pub fn story(report: &Report, violation: Option<&Violation>, flag: Option<Flag>) -> Markup {
    let happenings = lead_up::to(report, violation);
    html! {
        h4 { @if violation.is_some() { "What led to it" } @else { "What happened" } }
        ol.lead-up { @for (index, happening) in happenings.iter().enumerate() { (line(index + 1, happening)) } }
        (timeline::draw(report, violation, &happenings, flag))
        p.note {
            (report.figures())
            @if let Some(at) = report.converged { "; at rest from " (at) }
        }
        @for note in report.program_notes() { p.note { (brief(&note)) } }
        (events(report, violation.map_or(Moment::default(), |it| it.at)))
    }
}

fn line(number: usize, happening: &Happening) -> Markup {
    html! {
        li.(happening.actor.class()) {
            span.pin { (number) }
            time { (happening.at) }
            b { (happening.actor.label()) }
            span { (brief(&happening.text)) }
        }
    }
}

/// Those nearest to `focus`, and most of them before it.
fn events(report: &Report, focus: Moment) -> Markup {
    let all = &report.timeline;
    let reached = all.partition_point(|event| event.at <= focus);
    let end = (reached + MOST_EVENTS / 5).max(MOST_EVENTS).min(all.len());
    let start = end.saturating_sub(MOST_EVENTS);
    html! {
        details.more {
            summary { (if all.iter().any(|event| event.lane == Lane::Log) { "Events, API writes and log lines" } else { "Events and API writes" }) " (" (all.len()) ")" }
            (super::left_out(start, "events before these", "report.txt of a run has them all"))
            table.events {
                @for event in &all[start..end] {
                    tr.api[event.lane.is_detail()] { td { (event.at) } td { (event.lane) } td { (brief(&event.text)) } }
                }
            }
            (super::left_out(all.len() - end, "events after these", "report.txt of a run has them all"))
        }
    }
}
