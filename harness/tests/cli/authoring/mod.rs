//! Writing scenarios: the commands that help, and what a mistake is answered with.
