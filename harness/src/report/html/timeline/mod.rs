//! Draws a run's lanes against time. Everything is placed in hundredths of the width, so that it fits any screen.

mod lanes;
mod scale;

use std::{ops::Range, time::Duration};

use lanes::{Bar, Group, Lane, Tone};
use maud::{Markup, html};
use scale::Scale;

use super::lead_up::Happening;
use crate::{
    checks::Violation,
    history::Moment,
    report::{Report, plain::brief},
    scenario::Span,
};

/// A lane with more bars than this is drawn in so many columns.
const MOST_BARS: usize = 120;
const MOST_VIOLATIONS: usize = 20;
/// If the lead-up would be narrower than this, it gets a timeline of its own.
const CRAMPED: f64 = 30.0;
const PIN_WIDTH: f64 = 2.2;
/// In bytes. A lane may have a great many tooltips.
const LONGEST_LABEL: usize = 200;

/// A moment to point out.
#[derive(Clone, Copy)]
pub struct Flag {
    pub at: Moment,
    pub label: &'static str,
}

struct Picture<'a> {
    groups: Vec<Group>,
    happenings: &'a [Happening],
    violations: Vec<&'a Violation>,
    flag: Option<Flag>,
}

pub fn draw(report: &Report, violation: Option<&Violation>, happenings: &[Happening], flag: Option<Flag>) -> Markup {
    let others = report.violations().iter().filter(|it| violation.is_none_or(|own| own.at != it.at));
    let picture = Picture {
        groups: lanes::groups(report, violation.map_or(report.ended, |it| it.at)),
        violations: violation.into_iter().chain(others).take(MOST_VIOLATIONS).collect(),
        happenings,
        flag,
    };
    let moments = picture.moments();
    let whole = Scale::new(Moment::default()..report.ended, &moments);
    let lead_up = happenings.first().zip(violation).map(|(first, violation)| first.at..violation.at);
    let close_up = lead_up.filter(|it| whole.place(it.end) - whole.place(it.start) < CRAMPED).map(|it| {
        let hem = (it.end.since(it.start) / 5).max(Duration::from_secs(5));
        Scale::new(Moment(it.start.0.saturating_sub(hem))..(it.end + hem * 2).min(report.ended), &moments)
    });
    html! {
        @if let Some(close_up) = close_up {
            h4 { "Timeline, from " (close_up.window.start) " to " (close_up.window.end) }
            (picture.on(&close_up))
            details.more { summary { "The whole run, to " (report.ended) } (picture.on(&whole)) }
        } @else {
            h4 { "Timeline" }
            (picture.on(&whole))
        }
    }
}

impl Picture<'_> {
    /// Those that must not be folded away. An operator that only repeats itself does not count.
    fn moments(&self) -> Vec<Moment> {
        let lanes = self.groups.iter().flat_map(|group| group.lanes.iter().map(|lane| (group.class, lane)));
        let edges = lanes.flat_map(|(class, lane)| {
            let bars = lane.bars.iter().filter(move |bar| class != "operator" || bar.tone == Tone::Taking);
            bars.flat_map(|bar| [bar.span.start, bar.span.end])
        });
        let pointed = self.happenings.iter().map(|it| it.at).chain(self.violations.iter().map(|it| it.at));
        edges.chain(pointed).chain(self.flag.map(|flag| flag.at)).collect()
    }

    fn on(&self, scale: &Scale) -> Markup {
        let (ticks, left) = (scale.ticks(), |at| format!("left:{:.2}%", scale.place(at)));
        let mut violations = self.violations.iter().filter(|it| scale.shows(it.at));
        let rule = |class, at, label: Option<&str>| {
            html! { i.rule.(class).late[scale.place(at) > 50.0] style=(left(at)) { @if let Some(it) = label { b { (it) } } } }
        };
        html! {
            figure.timeline {
                div.backdrop {
                    @for tick in &ticks { i.grid style=(left(*tick)) {} }
                }
                div.lane.axis {
                    span.name { "min:s" }
                    div.track { @for tick in &ticks { span.late[scale.place(*tick) > 95.0] style=(left(*tick)) { (clock(*tick)) } } }
                }
                (self.pins(scale))
                @for group in &self.groups { (section(group, scale)) }
                div.overlay {
                    @for fold in scale.folds() {
                        i.fold style=(extent(&fold, scale)) { b { "⋯" (Span(Duration::from_secs(fold.end.since(fold.start).as_secs()))) } }
                    }
                    @if let Some(first) = violations.next() { (rule("violation", first.at, Some(&format!("✗ {}", brief(first.reason.code))))) }
                    @for other in violations { (rule("violation", other.at, None)) }
                    @if let Some(flag) = self.flag.filter(|it| scale.shows(it.at)) { (rule("flag", flag.at, Some(flag.label))) }
                }
            }
        }
    }

    /// The numbers of the list above, each in the first row that has room.
    fn pins(&self, scale: &Scale) -> Markup {
        let mut rows = Vec::<f64>::new();
        let shown = self.happenings.iter().zip(1..).filter(|(it, _)| scale.shows(it.at));
        let pins = Vec::from_iter(shown.map(|(happening, number)| {
            let place = scale.place(happening.at);
            let row = rows.iter().position(|last| place - last >= PIN_WIDTH).unwrap_or(rows.len());
            rows.resize(rows.len().max(row + 1), 0.0);
            rows[row] = place;
            html! {
                span.pin.(happening.actor.class()) style=(format!("left:{place:.2}%;--row:{row}")) title=(brief(&happening.text)) { (number) }
            }
        }));
        html! { div.lane.pins style=(format!("--rows:{}", rows.len())) { span.name {} div.track { @for pin in pins { (pin) } } } }
    }
}

fn section(group: &Group, scale: &Scale) -> Markup {
    html! {
        section.(group.class) {
            h5 {
                (group.title)
                @if group.left_out > 0 { span { " (left out: " (group.left_out) " more, which changed less near to the outcome)" } }
            }
            @for lane in &group.lanes { (row(lane, scale)) }
        }
    }
}

fn row(lane: &Lane, scale: &Scale) -> Markup {
    let is_shown = |bar: &&Bar| scale.shows(bar.span.start) || bar.span.contains(&scale.window.start);
    let mut bars: Vec<_> = lane.bars.iter().filter(is_shown).cloned().collect();
    let is_thinned = bars.len() > MOST_BARS;
    if is_thinned {
        bars = thin(&bars, scale);
    }
    html! {
        @if !bars.is_empty() {
            div.lane {
                span.name title=(brief(&lane.name)) { (brief(&lane.name)) @if is_thinned { " (thinned)" } }
                div.track { @for it in &bars { (bar(it, scale)) } }
            }
        }
    }
}

/// The gravest of those that begin in each column stands for them all.
fn thin(bars: &[Bar], scale: &Scale) -> Vec<Bar> {
    let column = |bar: &Bar| (scale.place(bar.span.start) * MOST_BARS as f64 / 100.0) as usize;
    let merged = bars.chunk_by(|one, next| column(one) == column(next)).flat_map(|bars| {
        // The last may go on far beyond the column, so it is kept as it is.
        let (rest, last) = bars.split_at(bars.len() - usize::from(bars.iter().any(|bar| !bar.span.is_empty())));
        let gravest = rest.iter().max_by_key(|bar| bar.tone).map(|gravest| {
            let span = last.first().map_or(gravest.span.clone(), |last| rest[0].span.start..last.span.start);
            Bar { span, ..gravest.clone() }
        });
        gravest.into_iter().chain(last.iter().cloned())
    });
    merged.collect()
}

fn bar(bar: &Bar, scale: &Scale) -> Markup {
    let tone = match bar.tone {
        Tone::Calm => "calm",
        Tone::Write => "write",
        Tone::Wait => "wait",
        Tone::Act => "act",
        Tone::Step => "fault",
        Tone::Impaired => "impaired",
        Tone::Down => "down",
        Tone::Taking => "taking",
    };
    let short = |text: &str| brief(&text[..text.floor_char_boundary(LONGEST_LABEL)]);
    let when = if bar.span.is_empty() {
        bar.span.start.to_string()
    } else {
        format!("{} to {}", bar.span.start, bar.span.end)
    };
    let tooltip = [when, short(&bar.label), short(&bar.more)].into_iter().filter(|part| !part.is_empty());
    let level = bar.level.map(|level| format!(";--level:{level:.2}")).unwrap_or_default();
    html! {
        i.bar.(tone).late[scale.place(bar.span.start) > 50.0]
            style={ (extent(&bar.span, scale)) (level) } title=(tooltip.collect::<Vec<_>>().join(" · ")) {
            @if !bar.label.is_empty() { b { (short(&bar.label)) } }
        }
    }
}

fn extent(span: &Range<Moment>, scale: &Scale) -> String {
    let left = scale.place(span.start);
    format!("left:{left:.2}%;width:{:.2}%", (scale.place(span.end) - left).max(0.0))
}

fn clock(at: Moment) -> String {
    format!("{}:{:02}", at.0.as_secs() / 60, at.0.as_secs() % 60)
}
