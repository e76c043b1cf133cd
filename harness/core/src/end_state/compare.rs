//! Holds one end state against those of runs with no faults. Only what all of those agree on counts.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    EndState, Name, PVC,
    fields::{Field, Role, Shown},
};
use crate::history::{Difference, DifferenceSort};

/// A difference names so many objects.
const MOST_NAMED: usize = 3;

/// Each list has one end state for each seed that was tried.
#[derive(Default)]
pub struct References {
    /// The users' actions came one by one, with time between them.
    pub calm: Vec<Arc<EndState>>,
    /// The objects had the users' edits from the start. An operator that was down has seen no more than that.
    pub fresh: Vec<Arc<EndState>>,
    /// They never had them.
    pub unedited: Vec<Arc<EndState>>,
}

/// Some end states, of which there is at least one.
struct Agreement<'a>(Vec<&'a EndState>);

impl<'a> Agreement<'a> {
    fn of(states: impl IntoIterator<Item = &'a Arc<EndState>>) -> Option<Self> {
        Some(Self(states.into_iter().map(|state| &**state).collect())).filter(|all| !all.0.is_empty())
    }

    fn value(&self, name: &Name, field: &Field) -> Option<Option<&'a Shown>> {
        let (first, key) = (self.0[0].value(name, field)?, (name.clone(), field.clone()));
        self.0
            .iter()
            .all(|state| state.value(name, field) == Some(first) && !state.restless.contains(&key))
            .then_some(first)
    }

    /// The fewest and the most objects of the kind.
    fn count(&self, kind: &str) -> Option<(usize, usize)> {
        let counts = self.0.iter().map(|state| state.names_of(kind).count());
        let is_steady = self.0.iter().all(|state| !state.restless_kinds.contains(kind));
        counts.clone().min().zip(counts.max()).filter(|_| is_steady)
    }

    fn all_have(&self, name: &Name) -> bool {
        self.0.iter().all(|state| state.objects.contains_key(name))
    }

    fn kinds(&self, other: &EndState) -> BTreeSet<&'static str> {
        self.0[0].objects.keys().chain(other.objects.keys()).map(|name| name.kind).collect()
    }

    /// Those of the objects that `state` has too.
    fn fields<'s>(&self, state: &'s EndState) -> BTreeSet<(&'s Name, &'s Field)>
    where
        'a: 's,
    {
        let theirs = self.0[0];
        let both = state.objects.iter().filter_map(|(name, own)| Some((name, own, theirs.objects.get(name)?)));
        both.flat_map(|(name, own, other)| own.keys().chain(other.keys()).map(move |field| (name, field))).collect()
    }
}

fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    let mut names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    if names.len() > MOST_NAMED {
        let rest = format!("{} more", names.len() - MOST_NAMED);
        names.splice(MOST_NAMED.., [rest]);
    }
    names.join(", ")
}

/// Without a serial number or a hash at its end, which a successor would not share.
fn stem(name: &str) -> &str {
    let numbered = name.match_indices('-').find(|(at, _)| {
        name[at + 1..].split('-').next().is_some_and(|part| part.contains(|c: char| c.is_ascii_digit()))
    });
    numbered.map_or(name, |(at, _)| &name[..=at])
}

fn contrast(name: &Name, field: &Field, own: Option<&Shown>, theirs: Option<&Shown>, when: &str) -> String {
    let show = |value: Option<&Shown>| value.map_or("not set".into(), Shown::to_string);
    match (own, theirs) {
        (Some(Shown::Digest(_)), Some(_)) => format!("the {field} in {name} is not what it is {when}"),
        _ => format!("the {field} in {name} is {}, and {} {when}", show(own), show(theirs)),
    }
}

impl References {
    /// Whether `fresh` and `unedited` leave anything open that `calm` must decide. With no `unedited`, any field may
    /// follow the edits.
    pub fn leave_open(&self, state: &EndState) -> bool {
        let Some(fresh) = Agreement::of(&self.fresh) else { return true };
        let unedited = Agreement::of(&self.unedited);
        let follows_edits = |name: &Name, field: &Field| {
            state.edited.contains(&(name.clone(), field.clone()))
                || unedited.as_ref().is_none_or(|unedited| fresh.value(name, field) != unedited.value(name, field))
        };
        let is_alike = counts(state, &fresh).is_empty() && fields(state, &fresh, follows_edits).is_empty();
        !(is_alike && state.configs.stale.is_empty() && state.deleted_pvcs.is_empty())
    }

    pub fn differences(&self, state: &EndState) -> Vec<Difference> {
        let Some(all) = Agreement::of(self.calm.iter().chain(&self.fresh)) else { return Vec::new() };
        let follows_edits = |name: &Name, field: &Field| {
            self.calm.iter().all(|calm| calm.edited.contains(&(name.clone(), field.clone())))
        };
        // What goes unanswered in every run has not kept the others from their goal.
        let is_in_doubt = (state.was_left_unanswered && all.0.iter().all(|other| !other.was_left_unanswered))
            || all.0.iter().any(|other| other.is_stalled);
        let objects = [replaced_pvcs(state, &all), counts(state, &all), self.stale(state)];
        let objects = objects.into_iter().flatten().map(|found| (found, is_in_doubt));
        // A status is written last, so a reconcile that ends at a missing server leaves it as it happened to be.
        // A pod's is the kubelet's to write.
        let may_be_stale = |role, (_, kind, _): &Found| {
            state.misses_server && matches!(role, Role::Status | Role::Report) && *kind != "Pod"
        };
        let fields = fields(state, &all, follows_edits).into_iter();
        let fields = fields.map(|(role, found)| {
            let is_in_doubt = is_in_doubt || may_be_stale(role, &found);
            (found, is_in_doubt)
        });
        let ignored = self.ignored_edits(state).into_iter().flatten().map(|found| (found, state.was_left_unanswered));
        let found = objects.chain(fields).chain(ignored);
        found.map(|((sort, kind, what), is_in_doubt)| Difference { sort, kind, what, is_in_doubt }).collect()
    }

    fn stale(&self, state: &EndState) -> Vec<Found> {
        let needs_restart = |setting| {
            let shows = |calm: &Arc<EndState>| {
                calm.configs.restarted_for.contains(setting) && !calm.configs.stale.contains_key(setting)
            };
            !self.calm.is_empty() && self.calm.iter().all(shows)
        };
        let stale = state.configs.stale.iter().filter(|(setting, _)| needs_restart(*setting));
        let told = stale.map(|((source, key), pods)| {
            let what = format!(
                "the key {key} in {source} changed after the start of {}, which with no faults is restarted for that",
                listed(pods)
            );
            (DifferenceSort::StaleConfig, source.kind, what)
        });
        told.collect()
    }

    /// What the edits change in a new resource, and have left as it was in this one.
    fn ignored_edits(&self, state: &EndState) -> Option<Vec<Found>> {
        const WHEN: &str = "if the resource is created with the edit";
        let (fresh, unedited) = (Agreement::of(&self.fresh)?, Agreement::of(&self.unedited)?);
        // If it is only under faults that nothing follows, that is a difference like any other.
        let later = Agreement(self.calm.iter().map(|calm| &**calm).chain([state]).collect());
        if state.has_deletion || state.has_stuck_pod {
            return None;
        }
        let (mut ignored, mut content, mut has_followed) = (Vec::new(), Vec::new(), false);
        for (name, field) in fresh.fields(state) {
            let (Some(wanted), Some(own)) = (fresh.value(name, field), later.value(name, field)) else { continue };
            // It has said that it will not, or cannot yet.
            if field.role == Role::Status && own.is_some() && own != wanted && unedited.value(name, field) != Some(own)
            {
                return None;
            }
            let Some(former) = unedited.value(name, field).filter(|former| *former != wanted) else { continue };
            has_followed |= own != former && field.role != Role::Report;
            let found = (DifferenceSort::EditIgnored, name.kind, contrast(name, field, own, wanted, WHEN));
            match field.role {
                _ if own != former || state.managed_pods.contains(name) => {}
                Role::Spec => ignored.push(found),
                Role::Content => content.push(found),
                Role::VolumeTemplate | Role::Status | Role::Report => {}
            }
        }
        for kind in fresh.kinds(state) {
            let (Some((wanted, _)), Some((_, former)), Some((_, own))) =
                (fresh.count(kind), unedited.count(kind), later.count(kind))
            else {
                continue;
            };
            has_followed |= own != former;
            if own == former && former < wanted {
                let absent = fresh.0[0].names_of(kind).filter(|name| !state.objects.contains_key(name));
                content.push((DifferenceSort::EditIgnored, kind, format!("{} is made only {WHEN}", listed(absent))));
            }
        }
        // Some settings serve only to start a new cluster. They tell something only if the edit did nothing else.
        ignored.extend(content.into_iter().filter(|_| !has_followed));
        Some(ignored)
    }
}

/// Its sort, the object's kind, and the words.
type Found = (DifferenceSort, &'static str, String);

fn replaced_pvcs(state: &EndState, all: &Agreement<'_>) -> Vec<Found> {
    let is_kept = |name: &&Name| all.all_have(name) && all.0.iter().all(|other| !other.deleted_pvcs.contains(name));
    let names = listed(state.deleted_pvcs.iter().filter(is_kept));
    let what = (!names.is_empty()).then(|| format!("{names} was deleted, and with no faults is kept"));
    Vec::from_iter(what.map(|what| (DifferenceSort::PvcReplaced, PVC, what)))
}

/// Names may be random or serial, so objects are counted, and names serve mostly to tell which.
fn counts(state: &EndState, all: &Agreement<'_>) -> Vec<Found> {
    let of_kind = |kind| {
        let ((fewest, most), own) = (all.count(kind)?, state.names_of(kind).count());
        let absent = || all.0[0].names_of(kind).filter(|name| all.all_have(name) && !state.objects.contains_key(name));
        let has_no_successor = |name: &&Name| !state.names_of(kind).any(|own| own.name.starts_with(stem(&name.name)));
        let (sort, names, words) = match listed(absent().filter(has_no_successor)) {
            _ if own > most => {
                let extra = state.names_of(kind).filter(|name| !all.0[0].objects.contains_key(name));
                (DifferenceSort::LeftOver, listed(extra), "is left over")
            }
            _ if own < fewest => (DifferenceSort::Missing, listed(absent()), "is missing"),
            names if !names.is_empty() => (DifferenceSort::Missing, names, "is missing"),
            _ => return None,
        };
        let names = if names.is_empty() { format!("a {kind}") } else { names };
        Some((
            sort,
            kind,
            format!("{names} {words} ({own} of that kind, and {} with no faults)", own.clamp(fewest, most)),
        ))
    };
    all.kinds(state).into_iter().filter_map(of_kind).collect()
}

fn fields(state: &EndState, all: &Agreement<'_>, follows_edits: impl Fn(&Name, &Field) -> bool) -> Vec<(Role, Found)> {
    let differing = all.fields(state).into_iter().filter_map(|(name, field)| {
        let (own, theirs) = (state.value(name, field)?, all.value(name, field)?);
        let counts = match field.role {
            _ if own == theirs => false,
            Role::Content => follows_edits(name, field),
            Role::Status => own.is_some() && theirs.is_some(),
            Role::Report => own.is_none(),
            Role::Spec | Role::VolumeTemplate => true,
        };
        counts.then(|| {
            (field.role, (DifferenceSort::Field, name.kind, contrast(name, field, own, theirs, "with no faults")))
        })
    });
    let mut differing: Vec<_> = differing.collect();
    differing.sort_by_key(|(role, (_, kind, _))| (*role, *kind == "Pod"));
    differing
}
