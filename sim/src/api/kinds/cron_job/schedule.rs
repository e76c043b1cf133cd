//! A CronJob's schedule, in the dialect that Kubernetes reads, and in UTC.

use std::{str::FromStr, time::Duration};

use k8s_openapi::jiff::{SignedDuration, tz::Offset};
use shakedown_ports::Timestamp;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
/// A date that has not come by then, such as the 30th of February, never will.
const MOST_DAYS: usize = 5 * 366;

pub enum Schedule {
    Every(Duration),
    At { minutes: Values, hours: Values, days: Values, months: Values, weekdays: Values },
}

pub struct Values {
    /// In order.
    all: Vec<i8>,
    /// It was written as `*` or `?`.
    is_any: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ScheduleError {
    #[error("expected exactly 5 fields, found {0}")]
    Fields(usize),
    #[error("cannot use TZ or CRON_TZ in schedule, use timeZone field instead")]
    Zone,
    #[error("cannot read {0:?}")]
    Unreadable(String),
}

impl FromStr for Schedule {
    type Err = ScheduleError;

    fn from_str(text: &str) -> Result<Self, ScheduleError> {
        let fields = match text {
            "@yearly" | "@annually" => "0 0 1 1 *",
            "@monthly" => "0 0 1 * *",
            "@weekly" => "0 0 * * 0",
            "@daily" | "@midnight" => "0 0 * * *",
            "@hourly" => "0 * * * *",
            _ if text.contains("TZ") => return Err(ScheduleError::Zone),
            _ => text,
        };
        if let Some(period) = text.strip_prefix("@every ") {
            let period: SignedDuration = period.parse().map_err(|_| ScheduleError::Unreadable(period.into()))?;
            return Ok(Self::Every(Duration::from_secs(period.as_secs().max(1).unsigned_abs())));
        }
        let fields: Vec<_> = fields.split_whitespace().collect();
        let [minutes, hours, days, months, weekdays] = fields[..] else {
            return Err(ScheduleError::Fields(fields.len()));
        };
        let read = |field: &str, least, most, names: &[&str]| {
            Values::read(field, least, most, names).ok_or_else(|| ScheduleError::Unreadable(field.into()))
        };
        Ok(Self::At {
            minutes: read(minutes, 0, 59, &[])?,
            hours: read(hours, 0, 23, &[])?,
            days: read(days, 1, 31, &[])?,
            months: read(months, 1, 12, &MONTHS)?,
            weekdays: read(weekdays, 0, 6, &WEEKDAYS)?,
        })
    }
}

impl Values {
    fn read(field: &str, least: i8, most: i8, names: &[&str]) -> Option<Self> {
        let number = |text: &str| {
            let named = (least..).zip(names).find(|(_, name)| name.eq_ignore_ascii_case(text));
            named.map(|(number, _)| number).or(text.parse().ok()).filter(|number| (least..=most).contains(number))
        };
        let mut values = Self { all: Vec::new(), is_any: false };
        for part in field.split(',') {
            let (range, step) = part.split_once('/').unwrap_or((part, "1"));
            let (step, is_star) = (step.parse().ok().filter(|step| *step > 0)?, ["*", "?"].contains(&range));
            let (first, last) = match range.split_once('-') {
                _ if is_star => (least, most),
                Some((first, last)) => (number(first)?, number(last)?),
                None if part.contains('/') => (number(range)?, most),
                None => (number(range)?, number(range)?),
            };
            (first <= last).then(|| values.all.extend((first..=last).step_by(step)))?;
            values.is_any |= is_star && step == 1;
        }
        values.all.sort_unstable();
        Some(values)
    }
}

impl Schedule {
    /// The first time after that one.
    pub fn next(&self, after: Timestamp) -> Option<Timestamp> {
        let (minutes, hours, days, months, weekdays) = match self {
            Self::Every(period) => return after.checked_add(*period).ok(),
            Self::At { minutes, hours, days, months, weekdays } => (minutes, hours, days, months, weekdays),
        };
        let start = Offset::UTC.to_datetime(after);
        let dates = std::iter::successors(Some(start.date()), |date| date.tomorrow().ok()).take(MOST_DAYS);
        let dates = dates.filter(|date| {
            let by_day = days.all.contains(&date.day());
            let by_weekday = weekdays.all.contains(&date.weekday().to_sunday_zero_offset());
            // Where both are given, either will do.
            months.all.contains(&date.month())
                && if days.is_any || weekdays.is_any { by_day && by_weekday } else { by_day || by_weekday }
        });
        let times = || hours.all.iter().flat_map(|hour| minutes.all.iter().map(move |minute| (*hour, *minute)));
        let next = dates
            .flat_map(|date| times().map(move |(hour, minute)| date.at(hour, minute, 0, 0)))
            .find(|time| *time > start)?;
        Offset::UTC.to_timestamp(next).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_its_next_time() {
        // That is a Wednesday.
        let start: Timestamp = "2025-01-01T10:07:30Z".parse().unwrap();
        for (schedule, next) in [
            ("* * * * *", Some("2025-01-01T10:08:00Z")),
            ("*/15 9-17 * * MON-fri", Some("2025-01-01T10:15:00Z")),
            ("5/20 0,3 ? * *", Some("2025-01-02T00:05:00Z")),
            ("0 0 20 * sat", Some("2025-01-04T00:00:00Z")),
            ("0 0 */10 * sat", Some("2025-01-04T00:00:00Z")),
            ("0 0 29 feb *", Some("2028-02-29T00:00:00Z")),
            ("0 0 30 2 *", None),
            ("@weekly", Some("2025-01-05T00:00:00Z")),
            ("@every 1h30m", Some("2025-01-01T11:37:30Z")),
        ] {
            let found = schedule.parse::<Schedule>().unwrap().next(start);
            assert_eq!(found, next.map(|time| time.parse().unwrap()), "{schedule}");
        }
    }
}
