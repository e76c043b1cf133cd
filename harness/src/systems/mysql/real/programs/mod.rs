//! What runs in a cluster's pods on kind.

mod failover;
mod group;
mod keeper;
mod mysqld;
mod promotion;
mod proxy;
mod replica;

use crate::pod::Program;

pub const PROGRAMS: &[Program] = &[
    Program { name: "mysql-server", run: |call| Box::pin(keeper::run(call)) },
    Program { name: "mysql-proxy", run: |call| Box::pin(proxy::run(call)) },
    Program { name: "mysql-failover", run: |call| Box::pin(failover::run(call)) },
];
