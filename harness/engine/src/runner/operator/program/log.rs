//! Puts a program's output on the timeline, a line at a time.

use std::{collections::VecDeque, process::ExitStatus};

use shakedown_core::history::{OperatorExit, Recorder};

/// A violation quotes the end of its output.
const LINES_QUOTED: usize = 3;
const LONGEST_LINE: usize = 2000;

pub struct Log {
    recorder: Recorder,
    /// It leads each line on the timeline.
    prefix: String,
    unfinished: Vec<u8>,
    last: VecDeque<String>,
}

impl Log {
    pub fn new(recorder: Recorder, prefix: String) -> Self {
        Self { recorder, prefix, unfinished: Vec::new(), last: VecDeque::new() }
    }

    /// What a line has beyond the longest is dropped.
    pub fn add(&mut self, output: &[u8]) {
        for piece in output.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend(piece.iter().take(LONGEST_LINE - self.unfinished.len()));
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.unfinished)).trim_end().to_owned();
        if !line.is_empty() {
            self.recorder.log(format!("{}{line}", self.prefix));
            self.last.push_back(line);
            self.last.drain(..self.last.len().saturating_sub(LINES_QUOTED));
        }
    }

    pub fn ended_with(mut self, status: ExitStatus) -> OperatorExit {
        self.end_line();
        OperatorExit::Ended { how: format!("ended with {status}"), words: Vec::from(self.last).join(" / ") }
    }
}
