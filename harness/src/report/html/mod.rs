//! One page that needs no network and has no script.

mod compare;
mod lead_up;
mod run;
mod search;
mod timeline;

pub use compare::comparison;
use maud::{DOCTYPE, Markup, PreEscaped, html};
pub use run::run;
pub use search::search;

use super::{
    Entry, Publication, Standing,
    entry::{by_standing, tally},
    plain::{Plain, brief},
};

const STYLE: &str = include_str!("style.css");
/// Bars are placed by `style` attributes, which no hash could cover.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
/// In bytes. Once the page is this long, no further scenario has its details.
const ROOM: usize = 6 << 20;
const MOST_ENTRIES: usize = 1000;
const MOST_REASONS: usize = 6;
/// So many surprises are shown unfolded.
const MOST_OPEN: usize = 3;

pub fn page(publication: &Publication<'_>) -> String {
    let Publication { command, entries, details, .. } = publication;
    let (mut cards, mut used) = (Vec::new(), 0);
    for (rank, (place, entry)) in by_standing(entries).into_iter().take(MOST_ENTRIES).enumerate() {
        let is_open = entries.len() == 1 || (rank < MOST_OPEN && !entry.standing.is_green());
        let body = html! {
            @if used < ROOM {
                (account(entry))
                @if let Some(detail) = details.get(place) { (detail()) }
            } @else {
                p.left-out { "The details are left out, to keep this page small. Run this scenario by itself for them." }
                @if let Some(replay) = &entry.replay { (command_line(replay)) }
            }
        };
        let card = card(entry, is_open, &body);
        used += card.0.len();
        cards.push(card);
    }
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Shakedown " (command) ": " (tally(entries)) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { "Shakedown " (command) ": " span { (tally(entries)) } }
                main { @for card in &cards { (card) } }
                (left_out(entries.len() - cards.len(), "scenarios", "junit.xml has them all"))
            }
        }
    };
    page.into_string()
}

/// Folded, the cards are the page's index.
fn card(entry: &Entry, is_open: bool, body: &Markup) -> Markup {
    let tone = match entry.standing {
        Standing::AsExpected => "good",
        Standing::Accepted | Standing::Inconclusive => "doubtful",
        Standing::Unexpected | Standing::NoVerdict => "bad",
    };
    html! {
        details.scenario.(tone) open[is_open] {
            summary {
                span.badge { (entry.standing.symbol()) " " (entry.standing.label()) }
                h2 { (brief(&entry.name)) }
                span.statement { (brief(&entry.statement)) }
            }
            div.body { (body) }
        }
    }
}

fn account(entry: &Entry) -> Markup {
    html! {
        @if !entry.reasons.is_empty() {
            ul.reasons {
                @for cause in entry.reasons.iter().take(MOST_REASONS) {
                    li { (brief(&cause.message)) @if let Some(title) = cause.title() { " " code { (brief(&title)) } } }
                }
            }
            (left_out(entry.reasons.len().saturating_sub(MOST_REASONS), "reasons", "report.txt has them all"))
        }
        @if let Some(replay) = &entry.replay { (command_line(replay)) }
        @for note in &entry.notes { p.note { (brief(note)) } }
    }
}

fn command_line(command: &str) -> Markup {
    html! { p.replay { span { "Replay" } code { (Plain(command)) } } }
}

fn left_out(count: usize, what: &str, hint: &str) -> Markup {
    html! { @if count > 0 { p.left-out { "Left out: " (count) " more " (what) "; " (hint) "." } } }
}
