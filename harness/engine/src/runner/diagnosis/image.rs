//! Whether an image that cannot be pulled is the one that a user asked for.
//!
//! A resource may take a whole image, or only its repository or its tag. The rest is then the operator's choice, and is
//! known to be right only if the container has run with it.

use std::collections::BTreeSet;

use shakedown_core::{backend::Image, history::Blame};

/// `earlier` are those that the container has run, `beside` those of its pod, and `listed` those that can be pulled.
/// `is_written` says whether a step has written a text that fits.
pub fn blame(
    image: &Image,
    earlier: &BTreeSet<Image>,
    beside: &[Image],
    listed: &[Image],
    is_written: impl Fn(&dyn Fn(&str) -> bool) -> bool,
) -> Blame {
    let (repository, tag) = image.parts();
    if is_written(&|text| Image::own(text.into()).in_full() == image.in_full()) {
        return Blame::Step;
    }
    let gave_repository = is_written(&|text| text == repository);
    let gave_tag = is_written(&|text| is_version(text, tag, earlier));
    let is_listed = |name: String| listed.iter().any(|one| one.in_full() == Image::own(name.clone()).in_full());
    // For each earlier image, the one that the steps asked for in its place.
    let mut wanted = earlier.iter().map(Image::parts).map(|(old_repository, old_tag)| {
        (if gave_repository { repository } else { old_repository }, if gave_tag { tag } else { old_tag })
    });
    match (gave_repository, gave_tag) {
        (false, false) => Blame::Operator,
        (true, true) => Blame::Step,
        // The tag may have been meant for that other container alone.
        (false, true) if beside.iter().any(|other| other.parts().1 == tag && is_listed(other.to_string())) => {
            Blame::Unknown
        }
        _ if wanted.clone().any(|parts| parts == (repository, tag)) => Blame::Step,
        _ if wanted.any(|(repository, tag)| is_listed(format!("{repository}:{tag}"))) => Blame::Operator,
        _ => Blame::Unknown,
    }
}

/// An operator may make `v8.4` of `8.4`, or add the same variant as before, as in `8.4-alpine`.
fn is_version(text: &str, tag: &str, earlier: &BTreeSet<Image>) -> bool {
    let rest = tag.strip_prefix(text).or_else(|| tag.strip_prefix('v')?.strip_prefix(text));
    let is_variant = |rest: &str| rest.starts_with('-') && earlier.iter().any(|old| old.parts().1.ends_with(rest));
    !text.is_empty() && rest.is_some_and(|rest| rest.is_empty() || is_variant(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_excuses_only_the_part_of_an_image_that_it_wrote() {
        for (image, written, earlier, listed, wanted) in [
            ("db:2", "docker.io/library/db:2", "", "", Blame::Step),
            ("db:2", "2", "db:1", "", Blame::Step),
            ("db:v2-alpine", "2", "db:v1-alpine", "", Blame::Step),
            ("host:5000/db", "host:5000/db", "db", "", Blame::Step),
            ("mirror/db:1", "mirror/db", "db:1", "", Blame::Step),
            ("mirror/db:2", "mirror/db 2", "", "", Blame::Step),
            ("db:20", "2", "db:1", "", Blame::Operator),
            ("db:2-slim", "2", "db:1-alpine", "", Blame::Operator),
            ("wrong:2", "2", "db:1", "db:2", Blame::Operator),
            ("mirror/db:9", "mirror/db", "db:1", "mirror/db:1", Blame::Operator),
            ("other:2", "2", "db:1", "db:1", Blame::Unknown),
            ("db:2", "2", "", "", Blame::Unknown),
            ("exporter:8", "8", "exporter:1", "main:8", Blame::Unknown),
            ("exporter:8", "8", "exporter:1", "main:7", Blame::Step),
        ] {
            let images = |names: &str| names.split_whitespace().map(|name| Image::own(name.into())).collect::<Vec<_>>();
            let (earlier, listed) = (images(earlier).into_iter().collect(), images(listed));
            let found = blame(&Image::own(image.into()), &earlier, &images("main:8"), &listed, |fits| {
                written.split(' ').any(fits)
            });
            assert_eq!(found, wanted, "{image} after {written}");
        }
    }
}
