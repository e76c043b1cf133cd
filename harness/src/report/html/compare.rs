//! One scenario on both back ends: where the runs part, and then each.

use maud::{Markup, html};

use super::{run::story, timeline::Flag};
use crate::report::{Comparison, plain::brief};

pub fn comparison(comparison: &Comparison) -> Markup {
    let (parting, sides) = (comparison.parting(), [&comparison.sim, &comparison.kind]);
    html! {
        @if let Some(parting) = &parting {
            section.parting {
                h3 { "First difference: " (parting.at) }
                dl {
                    @for (report, what) in sides.iter().zip(&parting.sides) {
                        dt { (report.backend) }
                        dd { (brief(what.as_deref().unwrap_or("nothing"))) }
                    }
                }
            }
        }
        @for (side, report) in sides.into_iter().enumerate() {
            @let flag = parting.as_ref().and_then(|it| it.times[side]).map(|at| Flag { at, label: "first difference" });
            section.side {
                h3 { "On " (brief(&report.place())) ": " (report.verdict()) }
                (story(report, report.violations().first(), flag))
            }
        }
    }
}
