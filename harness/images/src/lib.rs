//! Turns a container image into a folder, with no Docker and no root.
