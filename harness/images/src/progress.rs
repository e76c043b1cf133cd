//! A progress bar for one step of getting an image.

use std::{ops::Deref, time::Duration};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

#[derive(Clone, Copy)]
pub struct Progress<'a> {
    pub bars: &'a MultiProgress,
    pub image: &'a str,
}

/// It leaves the screen when dropped, whether or not the step went well.
pub struct Bar<'a> {
    bars: &'a MultiProgress,
    bar: ProgressBar,
}

impl Progress<'_> {
    pub fn start(&self, doing: &str, bytes: Option<u64>) -> Bar<'_> {
        let (bar, template) = match bytes {
            Some(bytes) => (ProgressBar::new(bytes), "{msg} [{bar:30}] {bytes}/{total_bytes}"),
            None => (ProgressBar::no_length(), "{msg} {spinner} {bytes}"),
        };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = self.bars.add(bar).with_style(style.progress_chars("=> "));
        bar.set_message(format!("{doing} {}", self.image));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Bar { bars: self.bars, bar }
    }
}

impl Deref for Bar<'_> {
    type Target = ProgressBar;

    fn deref(&self) -> &ProgressBar {
        &self.bar
    }
}

impl Drop for Bar<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        self.bars.remove(&self.bar);
    }
}
