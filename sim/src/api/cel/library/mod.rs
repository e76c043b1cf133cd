//! The functions that Kubernetes 1.34 gives a new rule.

mod internal;
mod lists;
mod named_formats;
mod opaque;
mod overload;
mod quantity;
pub mod regex;
mod semver;
mod strings;
mod time;
mod url;

use std::sync::{Arc, LazyLock};

use cel::{
    DeclarationError, Env, RuntimeOptions,
    common::{types::CelString, value::CowVal},
    extensions,
};

use super::Boxed;
use crate::api::OrBug;

/// About where a real server's limit on cost ends the cheapest of loops.
const MOST_ITERATIONS: u64 = 200_000;
/// The crate has these, and a real server does not.
const FOREIGN: [&str; 2] = ["isMask", "reverse"];

pub fn environment() -> &'static Arc<Env> {
    static ENVIRONMENT: LazyLock<Result<Arc<Env>, DeclarationError>> = LazyLock::new(|| {
        let mut environment = Env::stdlib();
        environment.set_options(RuntimeOptions::default().with_max_iterations(MOST_ITERATIONS));
        environment.set_error_on_duplicate_map_keys(false);
        extensions::network(&mut environment)?;
        extensions::sets(&mut environment)?;
        extensions::strings(&mut environment)?;
        extensions::two_var_comprehensions(&mut environment)?;
        let ours = [
            internal::overloads(),
            lists::overloads(),
            named_formats::overloads(),
            quantity::overloads(),
            regex::overloads(),
            semver::overloads(),
            strings::overloads(),
            time::overloads(),
            url::overloads(),
        ];
        ours.into_iter().flatten().try_for_each(|overload| overload.declare(&mut environment))?;
        named_formats::declare_constants(&mut environment)?;
        Ok(Arc::new(environment))
    });
    ENVIRONMENT.as_ref().or_bug("our CEL functions can be declared")
}

pub fn is_function(name: &str) -> bool {
    !FOREIGN.contains(&name) && environment().function(name).is_some()
}

pub fn is_type(name: &str) -> bool {
    environment().types().find_type(name).is_some()
}

/// What `duration` or `timestamp` makes of the text.
pub fn convert(function: &str, text: &str) -> Option<Boxed<'static>> {
    let arguments = vec![CowVal::owned(CelString::from(time::respell(function, text)?))];
    environment().find_overload(function, &arguments)?(arguments).ok().map(CowVal::into_owned)
}
