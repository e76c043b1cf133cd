use shakedown_core::ledger::{
    Change::{self, Delete},
    Found::{self, Garbage, Nothing},
    Ledger, Mark,
    Outcome::{self, Acknowledged, Refused, Unknown},
    Write,
};

use super::*;

const FIRST: Change = Change::Put(Mark(1));
const SECOND: Change = Change::Put(Mark(2));

/// Writes of the key `a` in the first seconds, and what was read at the end.
fn history(writes: &[(Change, Outcome)], found: Option<Found>) -> History {
    let writes = writes.iter().zip(1..).map(|(&(change, outcome), n)| Write {
        server: 0,
        sent: at(n),
        at: at(n),
        change,
        outcome,
    });
    let ledger = Ledger {
        writes: [(key("a"), writes.collect())].into(),
        read_back: found.map(|found| (key("a"), found)).into_iter().collect(),
        ..Ledger::default()
    };
    History { ledgers: [(system(), ledger)].into(), ..History::default() }
}

fn gone() -> State {
    distributed().emptied(&[0, 1, 2, 3])
}

#[test]
fn each_way_to_lose_an_acknowledged_change_has_its_reason_and_names_the_key() {
    let cases = [
        (SECOND, Nothing, "write-missing"),
        (SECOND, FIRST.into(), "write-reverted"),
        (Delete, FIRST.into(), "delete-undone"),
        (SECOND, Garbage, "write-corrupt"),
        (SECOND, Found::Record(Mark(9)), "write-corrupt"),
    ];
    for (last, found, reason) in cases {
        let history = history(&[(FIRST, Acknowledged), (last, Acknowledged)], Some(found));
        assert_eq!(history.reasons(), [reason]);
        assert!(history.findings().violations[0].message.ends_with(": a"));
        assert_eq!(history.findings().lost[0].acknowledged, at(2));
    }
}

#[test]
fn the_last_acknowledged_change_is_no_loss() {
    for last in [SECOND, Delete] {
        assert_eq!(history(&[(FIRST, Acknowledged), (last, Acknowledged)], Some(last.into())).verdict(), Verdict::Pass);
    }
}

#[test]
fn an_unknown_write_may_go_either_way_but_no_third() {
    for (last, found) in [(SECOND, FIRST), (SECOND, SECOND), (Delete, FIRST), (Delete, Delete)] {
        assert_eq!(history(&[(FIRST, Acknowledged), (last, Unknown)], Some(found.into())).verdict(), Verdict::Pass);
    }
    assert_eq!(history(&[(FIRST, Acknowledged), (SECOND, Unknown)], Some(Nothing)).reasons(), ["write-missing"]);
}

#[test]
fn a_refused_write_must_not_take_effect() {
    assert_eq!(history(&[(FIRST, Acknowledged), (Delete, Refused)], Some(Nothing)).reasons(), ["write-missing"]);
    assert_eq!(history(&[(FIRST, Acknowledged), (Delete, Refused)], Some(FIRST.into())).reasons(), NONE);
}

#[test]
fn a_key_that_cannot_be_read_is_lost_only_if_the_disks_lack_it() {
    let ending_with = |state| {
        let mut history = history(&[(FIRST, Acknowledged)], None);
        history.ending.true_states = true_states(state);
        history
    };
    assert_eq!(ending_with(gone()).reasons(), ["write-missing"]);
    let unreachable = ending_with(distributed().down(&[0, 1, 2, 3])).findings();
    assert_eq!((unreachable.verdict(), unreachable.lost.len()), (Verdict::Inconclusive, 0));
}

#[test]
fn what_the_faults_alone_destroyed_is_listed_and_fails_only_on_request() {
    let history = history(&[(FIRST, Acknowledged)], Some(Nothing)).fault(60, Harm::Destructive, distributed(), gone());
    assert_eq!((history.verdict(), history.findings().lost.len()), (Verdict::Inconclusive, 1));
    assert_eq!(
        judge(&shakedown_core::checks::standard(), &history, FaultsExceeded::Fail).violations[0].reason.code,
        "faults-exceeded"
    );
}

#[test]
fn a_fault_is_no_excuse_for_a_record_that_it_spared_or_never_met() {
    let lost = || history(&[(FIRST, Acknowledged)], Some(Nothing));
    let spared = lost().fault(60, Harm::Destructive, distributed(), distributed().emptied(&[0]));
    let gone_before = lost().fault(60, Harm::Destructive, gone(), gone());
    let written_after = lost().fault(0, Harm::Destructive, distributed(), gone());
    for history in [spared, gone_before, written_after] {
        assert_eq!(history.reasons(), ["write-missing"]);
    }
}

#[test]
fn a_fault_is_no_excuse_after_an_unsafe_wipe() {
    let history = history(&[(FIRST, Acknowledged)], Some(Nothing))
        .disruption(30, pvc(0), distributed().emptied(&[1, 2]))
        .fault(60, Harm::Destructive, distributed().emptied(&[0, 1, 2]), gone());
    assert!(history.reasons().contains(&"write-missing"));
}

#[test]
fn a_wipe_that_a_fault_made_fatal_is_the_faults_loss_only_while_it_is_excused() {
    let thin = || distributed().emptied(&[1, 2, 3]);
    let struck =
        || history(&[(FIRST, Acknowledged)], Some(Nothing)).fault(60, Harm::Destructive, distributed(), thin());
    assert_eq!(struck().disruption(61, pvc(0), thin()).verdict(), Verdict::Inconclusive);
    assert!(struck().disruption(71, pvc(0), thin()).reasons().contains(&"write-missing"));
}

#[test]
fn a_probe_that_sees_none_of_what_was_read_back_is_not_trusted() {
    let verdict_on = |state| {
        let mut history = history(&[(FIRST, Acknowledged)], Some(FIRST.into()));
        history.ending.true_states = true_states(state);
        history.verdict()
    };
    assert_eq!([verdict_on(distributed()), verdict_on(gone())], [Verdict::Pass, Verdict::Inconclusive]);
}

#[test]
fn an_undone_delete_is_the_faults_only_if_they_destroyed_the_record_of_it() {
    let undone = || history(&[(FIRST, Acknowledged), (Delete, Acknowledged)], Some(FIRST.into()));
    assert_eq!(undone().fault(60, Harm::Destructive, distributed(), gone()).verdict(), Verdict::Inconclusive);
    assert_eq!(undone().fault(2, Harm::Destructive, gone(), gone()).reasons(), ["delete-undone"]);
}
