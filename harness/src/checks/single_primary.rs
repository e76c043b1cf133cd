//! `single-primary`.

use super::{Check, CheckName};

const NAME: CheckName = CheckName("single-primary");

pub(super) const CHECK: Check = Check { name: NAME, reasons: &[], judge: |_, _| {} };
