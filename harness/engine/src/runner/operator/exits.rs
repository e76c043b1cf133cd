//! What it means that the operator has ended by itself.

use std::{convert::Infallible, future::pending, time::Duration};

use shakedown_core::{
    history::{Lane, OperatorExit, Stop},
    moment::Moment,
};
use tokio::time::sleep;

use crate::runner::RunContext;

const STEADY_AFTER: Duration = Duration::from_secs(1);

/// Of a process that nobody had asked to end. `who` leads its line on the timeline.
pub fn judge(cx: &RunContext, may_exit: bool, started: Moment, who: &str, exit: OperatorExit) {
    // A panic has another status.
    let gives_up =
        |how: &str| (how == "returned" || how.ends_with(" 1")) && cx.operator.impacts.has_foiled_start(started);
    let is_excused = may_exit
        && matches!(&exit, OperatorExit::Ended { how, .. } if cx.operator.impacts.explain_exit(started) || gives_up(how));
    cx.recorder.with(|history| history.excused_exits += usize::from(is_excused));
    let is_our_doing = !is_excused && doubt_exit(cx, &exit);
    record(cx, who, exit, is_excused || is_our_doing);
}

pub fn record(cx: &RunContext, who: &str, how: OperatorExit, is_excused: bool) {
    let text = match &how {
        OperatorExit::Panicked(text) => format!("panics: {text}"),
        OperatorExit::Ended { how, .. } => how.clone(),
        OperatorExit::Hung => "hangs".into(),
    };
    cx.recorder.tell(Lane::Operator, format!("{who}{text}"));
    cx.recorder.with(|history| history.stops.extend((!is_excused).then(|| Stop { at: Moment::now(), how })));
}

/// An operator that runs on with nothing in its way is in no crash loop.
pub async fn forget_exits(cx: &RunContext) -> Infallible {
    while cx.recorder.with(|history| history.excused_exits > 0) {
        let since = Moment::now();
        sleep(STEADY_AFTER).await;
        if !cx.operator.impacts.is_cut_off_since(since) {
            cx.recorder.with(|history| history.excused_exits = 0);
        }
    }
    pending().await
}

/// A program that was refused a system call may have ended for that. Then the run is in doubt, and this says so.
fn doubt_exit(cx: &RunContext, exit: &OperatorExit) -> bool {
    let calls = cx.recorder.with(|history| Vec::from_iter(history.program.unhandled_calls.clone()));
    let (OperatorExit::Ended { how, .. }, [_, ..]) = (exit, &calls[..]) else { return false };
    cx.recorder.unmodelled(format!("system call {}, after which it {how}", calls.join(" or ")));
    true
}
