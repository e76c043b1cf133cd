//! JUnit XML: one test case for each scenario.

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::{
    Entry, Standing,
    entry::Cause,
    plain::{Plain, brief, lines},
};

const MOST_REASONS: usize = 50;

pub fn write(command: &str, entries: &[Entry]) -> Result<String, SerializeError> {
    let name = format!("shakedown {command}");
    let (mut report, mut suite) = (Report::new(&name), TestSuite::new(&name));
    suite.add_test_cases(entries.iter().map(case));
    report.add_test_suite(suite);
    report.to_string()
}

fn case(entry: &Entry) -> TestCase {
    let reason = entry.reasons.iter().find_map(|cause| cause.reason);
    let trouble = match entry.standing {
        Standing::Accepted | Standing::AsExpected => None,
        Standing::Unexpected => Some((
            NonSuccessKind::Failure,
            reason.map_or("unexpected".into(), |it| format!("{}/{}", it.check, it.code)),
        )),
        // CI servers show a skipped test as no trouble, so this is an error too, of a type of its own.
        Standing::Inconclusive => Some((NonSuccessKind::Error, "inconclusive".into())),
        Standing::NoVerdict => Some((NonSuccessKind::Error, "no-verdict".into())),
    };
    let mut case = TestCase::new(Plain(&entry.name).to_string(), TestCaseStatus::success());
    let path = Plain(&entry.path.to_string_lossy()).to_string();
    case.set_classname(if path.is_empty() { "shakedown" } else { &path });
    let Some((kind, class)) = trouble else {
        case.set_system_out(account(entry));
        return case;
    };
    let first = entry.reasons.first().map(|cause| format!(" {}", cause.line())).unwrap_or_default();
    let message = brief(&format!("{}{first}", entry.statement));
    case.status = TestCaseStatus::non_success(kind);
    case.status.set_type(Plain(&class).to_string()).set_message(message).set_description(account(entry));
    case
}

fn account(entry: &Entry) -> String {
    let replay = |command: &String| format!("replay: {}", Plain(command));
    let cause = |cause: &Cause| {
        let recipe = cause.reproducer.iter().flat_map(|it| [replay(&it.replay), lines(&it.yaml)]);
        [brief(&cause.line())].into_iter().chain(recipe).collect::<Vec<_>>()
    };
    let mut all = vec![brief(&entry.statement)];
    all.extend(entry.reasons.iter().take(MOST_REASONS).flat_map(cause));
    if let more @ 1.. = entry.reasons.len().saturating_sub(MOST_REASONS) {
        all.push(format!("... {more} more; report.txt has them all"));
    }
    all.extend(entry.notes.iter().map(|note| brief(note)).chain(entry.replay.iter().map(replay)));
    all.join("\n")
}
