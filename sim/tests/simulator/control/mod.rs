//! The controllers, the scheduler and the kubelets.

mod deployments;
mod expansion;
mod jobs;
mod kubelets;
mod levers;
mod nodes;
mod rosters;
mod scheduler;
mod services;
mod slowness;
mod stateful_sets;
mod volumes;
